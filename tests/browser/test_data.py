import numpy as np
import pandas as pd

ROW_HEIGHT = 35


def test_a_question_a_typed_cut_off_and_a_grid_that_stays_where_it_was(arrive, tmp_path):
    rng, n = np.random.default_rng(0), np.arange(90)
    signup = pd.Timestamp("2023-01-01") + pd.to_timedelta(n, "D")
    cancel = (signup + pd.to_timedelta(rng.integers(1, 200, 90), "D")).where(n % 3 > 0)
    labs = {f"lab_{number:02}": rng.normal(size=90).round(2) for number in range(30)}
    columns = {"customer_id": [f"C{i}" for i in n], "signup_date": signup, "cancel_date": cancel}
    pd.DataFrame(columns | labs).to_csv(tmp_path / "wide.csv", index=False)
    visitor = arrive()
    visitor.upload(tmp_path / "wide.csv")
    assert "State the cut-off" in visitor.text
    visitor.fill("Cut-off date", "2023-12-31")
    assert "60 events" in visitor.text and "Features: 30 of 31" in visitor.text

    page = visitor.page
    scroller = page.locator(".dvn-scroller").first

    def toggle(row):
        scroller.scroll_into_view_if_needed()
        box = scroller.bounding_box()
        page.mouse.move(box["x"] + 40, box["y"] + ROW_HEIGHT * (row + 1.45), steps=3)
        page.wait_for_timeout(200)
        page.mouse.down()
        page.wait_for_timeout(100)
        page.mouse.up()
        page.wait_for_timeout(400)
        visitor.settle()

    toggle(0)
    assert "'customer_id' cannot be kept" in visitor.text
    assert "Features: 30 of 31" in visitor.text and "Confirm and continue" in visitor.text

    scroller.evaluate("(grid, top) => grid.scrollTop = top", 14 * ROW_HEIGHT)
    page.wait_for_timeout(300)
    for row in (1, 2, 3, 2):
        toggle(row)
        assert scroller.evaluate("grid => grid.scrollTop") == 14 * ROW_HEIGHT
    assert "Features: 28 of 31" in visitor.text
    visitor.fill("Search the columns", "lab_1")
    visitor.click("Tick all")
    assert "Features: 30 of 31" in visitor.text
    visitor.click("Untick all")
    page.reload()
    visitor.settle()
    assert "Features: 20 of 31" in visitor.text and "(cut-off 2023-12-31)" in visitor.text
