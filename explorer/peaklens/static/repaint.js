// On every paint Bokeh rewrites a style sheet for each renderer, and asks the browser for a CSS
// override of each visual property, which this page never sets. Together these force dozens of
// style recalculations, half the cost of a repaint. Without them, figures look the same.

function lightenRepaints() {
  const visuals = Bokeh.require("core/visuals/visual").VisualProperties.prototype
  visuals._get_css_value = () => ""

  const sheets = Bokeh.require("core/dom").InlineStyleSheet.prototype
  const replace = sheets.replace
  sheets.replace = function (css, styles) {
    if (styles !== undefined || css !== this.css) replace.call(this, css, styles)
  }
}
