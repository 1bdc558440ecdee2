// Taps and drags on Bokeh figures. They take the same road as keys, so the order is kept.

const GRIP = 9 // pixels to either side of a line that can be dragged
let drag = null

function gripped(event, handles) {
  const scale = Bokeh.index.find_one(event.origin).frame.x_scale
  const gaps = [...(handles?.data.x ?? [])].map((x) => Math.abs(scale.compute(x) - event.sx))
  const near = gaps.filter((gap) => gap <= GRIP)
  return near.length ? gaps.indexOf(Math.min(...near)) : null
}

function gesture(event, {action, axes, box, handles}) {
  const {x, y, origin: plot} = event
  const shift = Boolean(event.modifiers?.shift)
  const surface = Bokeh.index.find_one(plot).canvas_view.events_el
  if (event.event_name !== "mousemove") surface.blur() // or Bokeh frames the figure
  switch (event.event_name) {
    case "tap":
      return window.peaklens.send(action, {x, y, shift})
    case "mousemove":
      surface.style.cursor = gripped(event, handles) === null ? "crosshair" : "ew-resize"
      return
    case "panstart":
      drag = {x, y, handle: gripped(event, handles)}
      return
    case "pan": {
      const across = drag.handle === null ? [drag.x, x] : [x, x]
      const [left, right] = across.sort((a, b) => a - b)
      const [bottom, top] = [drag.y, y].sort((a, b) => a - b)
      const edges = {x: {left, right}, y: {bottom, top}, xy: {left, right, bottom, top}}[axes]
      return box.setv({visible: true, ...edges}, {sync: false})
    }
    case "panend":
      box.setv({visible: false}, {sync: false})
      window.peaklens.send(action, {x: [drag.x, x], y: [drag.y, y], handle: drag.handle, shift})
  }
}
