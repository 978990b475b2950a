// Plotly travels compressed, and takes a second to start, so the rest of the page comes first.
(async () => {
  const painted = () => new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));

  async function loadPlotly() {
    const packed = atob(document.getElementById("plotly").textContent);
    const bytes = new Uint8Array(packed.length);
    for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
    const source = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    const headers = { "Content-Type": "text/javascript; charset=utf-8" };
    // A script with an address is parsed on another thread, and an inline one on this.
    const script = document.createElement("script");
    script.src = URL.createObjectURL(await new Response(source, { headers }).blob());
    await new Promise((resume) => {
      script.onload = resume;
      document.head.append(script);
    });
  }

  // Paper is another width, and there is no time to draw again, so the drawing is scaled to it.
  function makeScalable(chart) {
    for (const svg of chart.querySelectorAll("svg.main-svg")) {
      svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
    }
  }

  // A point's `customdata` is the address of its report.
  function followLinks(chart) {
    const link = ({ points }) => points[0].customdata;
    chart.on("plotly_click", (event) => link(event) && location.assign(link(event)));
    chart.on("plotly_hover", (event) => chart.classList.toggle("on-link", Boolean(link(event))));
    chart.on("plotly_unhover", () => chart.classList.remove("on-link"));
  }

  const charts = [...document.querySelectorAll(".chart")];
  if (charts.length) await painted().then(loadPlotly);
  const distance = (chart) => Math.abs(chart.getBoundingClientRect().top);
  while (charts.length) {
    // The nearest to the screen first, wherever the reader has gone by now.
    const chart = charts.sort((one, other) => distance(one) - distance(other)).shift();
    const { data, layout } = JSON.parse(chart.dataset.figure);
    layout.font.family = getComputedStyle(chart).fontFamily;
    await Plotly.newPlot(chart, data, layout, { displayModeBar: false, responsive: true });
    makeScalable(chart);
    chart.on("plotly_afterplot", () => makeScalable(chart));
    followLinks(chart);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.charts = "drawn";
})();
