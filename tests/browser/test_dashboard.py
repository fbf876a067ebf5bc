import io
import re

import numpy as np
import pandas as pd

import kernet_core as kc

AWKWARD = ["<img src=x>", "![a](b)", "$5-$10", "a.b[0]", "=1+1"]


def card(visitor, title):
    """The innermost block that holds both this title and a download."""
    blocks = visitor.page.locator("div", has=visitor.page.get_by_text(title))
    return blocks.filter(has=visitor.page.get_by_text(re.compile("^(SVG|CSV)$"))).last


def save(visitor, title, kind):
    return visitor.download(card(visitor, title).locator("button:visible", has_text=kind).first)


def table(visitor, title):
    return pd.read_csv(io.BytesIO(save(visitor, title, "CSV")))


def test_from_an_upload_to_one_records_evidence(arrive, clinic_file, clinic):
    visitor = arrive()
    visitor.upload(clinic_file)
    assert f"{clinic[1].n_events} events (status = dead)" in visitor.text
    visitor.train()
    assert re.search(r"Records in the clusters\s+900", visitor.text)

    visitor.click("Explore the clusters")
    assert re.search("outcomes differ", visitor.text)
    for count in (2, 4):
        visitor.fill("Number of groups", str(count))
        assert sorted(set(re.findall(r"Group ([A-Z])\b", visitor.text))) == list("ABCD"[:count])
    groups = table(visitor, "Outcomes, cross-fitted rows")
    assert groups["people"].sum() == 900
    assert b"Number at risk" in save(visitor, "Kaplan-Meier curves", "SVG")
    assert save(visitor, "Kaplan-Meier curves", "PNG").startswith(b"\x89PNG")

    visitor.click("Map")
    assert b"Group D" in save(visitor, "Map of the clusters", "SVG")
    assert save(visitor, "Map of the clusters", "PNG").startswith(b"\x89PNG")
    visitor.click_point(0)
    assert re.search(r"Cluster \d+", visitor.page.locator(".vega-embed").inner_text())

    visitor.click("Record")
    visitor.fill("ID", "P007")
    assert re.search(r"P007|Row 7\b", visitor.text)
    ledger, shown = table(visitor, "Ledger"), visitor.text
    weighted = ledger[["events", "at_risk"]].mul(ledger["kernel_weight"], axis=0)
    steps = weighted.groupby(ledger["step_end"]).sum()
    survival = (1 - steps["events"] / steps["at_risk"]).cumprod()
    horizon, risk = re.search(r"Risk by (\d+) days\s+([\d.]+%)", shown).groups()
    assert risk == f"{1 - np.interp(int(horizon), np.r_[0, steps.index], np.r_[1, survival]):.1%}"

    visitor.page.reload()
    visitor.settle()
    assert visitor.text == shown
    assert "First choose your data" in arrive("/record").text

    visitor.click("Report")
    model = kc.load(io.BytesIO(visitor.download(visitor.control("Download the model"))))
    assert (
        risk == f"{1 - model.predict_survival(clinic[0].iloc[[6]]).at([int(horizon)]).item():.1%}"
    )
    records = pd.read_csv(io.BytesIO(visitor.download(visitor.control("Download the records"))))
    held_out = records[records["split"] == "cross-fitted"].groupby("group").size()
    assert held_out.tolist() == groups["people"].tolist()
    assert b"<h2>Methods</h2>" in visitor.download(visitor.control("Download the report"))


def test_awkward_text_appears_as_typed_and_does_nothing(arrive, clinic_file, tmp_path):
    data = pd.read_csv(clinic_file)
    data["stage"] = data["stage"].map(dict(zip(["I", "II", "III"], AWKWARD[:3], strict=True)))
    data["status"] = data["status"].map({"dead": "dead ![a](b) <img src=x>", "alive": "alive"})
    data = data.rename(
        columns=dict(zip(["marker", "sex", "stage", "age"], AWKWARD[1:], strict=True))
    )
    data.to_csv(path := tmp_path / "<img src=x> $a$.csv", index=False)
    visitor = arrive()

    def check(*texts):
        assert [text for text in texts if text not in visitor.text] == []
        assert not visitor.page.locator("[data-testid=stMain] :is(img, .katex)").count()

    visitor.upload(path)
    check(path.name, "dead ![a](b) <img src=x>")
    visitor.train()
    visitor.click("Clusters", "Rename")
    visitor.page.get_by_label("Name of group 1").fill("<img src=x> $5-$10")
    visitor.page.get_by_label("Name of group 2").fill("=1+1")
    visitor.click("Save names", "Rename")
    assert not any(
        name.startswith("=") for name in table(visitor, "Outcomes, cross-fitted")["name"]
    )
    for tab in ("Heatmap", "Table 1"):
        visitor.click(tab)
        check(*AWKWARD)
    for tab in ("Compare", "Dendrogram"):
        visitor.click(tab)
        check("<img src=x> $5-$10")
    visitor.click("Record", "What if")
    check(*AWKWARD[1:])
    visitor.click("Accuracy", "Feature importance")
    check(*AWKWARD[1:])
    assert not [url for url in visitor.requests if url.endswith(("/x", "/b"))]


def test_five_browsers_train_at_once_and_each_sees_only_its_own(arrive, clinic_file, tmp_path):
    visitors = {rows: arrive() for rows in range(400, 900, 100)}
    for rows, visitor in visitors.items():
        pd.read_csv(clinic_file)[:rows].to_csv(path := tmp_path / f"first-{rows}.csv", index=False)
        visitor.upload(path)
        visitor.click("Confirm and continue")
    for visitor in visitors.values():
        visitor.page.locator("[data-testid=stMain] button", has_text="Train").first.click()
    last = visitors[800].page
    last.get_by_text(re.compile("^(Cancel$|The model is ready)")).first.wait_for()
    last.reload()
    for rows, visitor in visitors.items():
        visitor.page.get_by_text("The model is ready").wait_for()
        visitor.click("Clusters")
        assert re.findall(r"first-(\d+)", visitor.text) == [str(rows)]
        assert table(visitor, "Outcomes, cross-fitted")["people"].sum() == rows
