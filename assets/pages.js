// What only the browser can do. Streamlit runs this again on each page, so it installs itself once.
window.kernet ??= (() => {
  // A tab that the user comes back to runs again, if they have used another one meanwhile.
  const tab = String(Math.random());
  const used = () => localStorage.setItem("kernet-last-tab", tab);
  const catchUp = () => {
    if (document.hidden || localStorage.getItem("kernet-last-tab") === tab) return;
    used();
    document.querySelector(".st-key-catch-up button")?.click();
  };
  used();
  ["pointerdown", "keydown"].forEach((kind) => document.addEventListener(kind, used, true));
  ["visibilitychange", "pointerover"].forEach((kind) => document.addEventListener(kind, catchUp));
  window.addEventListener("focus", catchUp);

  // Plotly's figures as files: light whatever the theme, and 300 dots per inch at their own size.
  const [ink, paper, grid] = ["#17262B", "#FFFFFF", "#E8EBEE"];
  const axis = { gridcolor: grid, zerolinecolor: grid, linecolor: grid };
  const light = { layout: { font: { color: ink }, xaxis: axis, yaxis: axis } };
  const inked = (part) =>
    JSON.parse(JSON.stringify(part), (name, value) =>
      /font$/.test(name) ? { ...value, color: ink } : value,
    );
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[class*='st-key-plotly-download-']");
    if (!button) return;
    const [, format, name] = button.className.match(/st-key-plotly-download-(svg|png)-([\w-]+)/);
    const plot = document.querySelector(`.st-key-plotly-${name} .js-plotly-plot`);
    const layout = inked({ ...plot.layout, template: light });
    window.Plotly.downloadImage(
      { data: plot.data, layout: { ...layout, paper_bgcolor: paper, plot_bgcolor: paper } },
      {
        format,
        filename: name,
        width: plot.clientWidth,
        height: plot.clientHeight,
        scale: format === "png" ? 300 / 72 : 1,
      },
    );
  });
  return true;
})();
