// Shows the server's HTML by patching, so that focus, scrolling and a held slider survive.

const sheet = new CSSStyleSheet()
const fragments = new Set()

function patch(node, wanted) {
  if (node.isEqualNode(wanted)) return
  if (node.nodeName !== wanted.nodeName || node.nodeType !== Node.ELEMENT_NODE) {
    node.replaceWith(wanted)
    return
  }
  const chosen = wanted.value
  if (node.dataset.edition !== wanted.dataset.edition) node.scrollTop = 0 // a new list
  for (const {name} of [...node.attributes]) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name)
  }
  for (const {name, value} of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value)
  }
  if (!node.hasAttribute("data-slot")) patchChildren(node, wanted)
  if (node.type === "checkbox") node.checked = wanted.checked
  else if (node.matches("input:not(:focus, [name]), select")) node.value = chosen
}

function patchChildren(node, wanted) {
  const present = [...node.childNodes]
  const children = [...wanted.childNodes]
  children.forEach((child, i) => (present[i] ? patch(present[i], child) : node.append(child)))
  present.slice(children.length).forEach((child) => child.remove())
}

function listen(el, send) {
  // Events of nested fragments arrive with their host as the target, so each is sent once.
  const on = (type, selector, act) =>
    el.addEventListener(type, (event) => {
      const target = event.target.closest(selector)
      if (target && !event.target.closest("[data-slot]")) act(target, event)
    })
  on("click", "button[data-act], tr[data-act]", (target, event) => {
    send(target.dataset.act, target.dataset.value)
    if (event.detail) target.blur() // after a mouse click, Enter must not press it again
  })
  on("change", "select[data-act], input[data-act]", (target) => {
    const value = target.type === "checkbox" ? target.checked : target.value
    send(target.dataset.act, target.dataset.value ? [target.dataset.value, value] : value)
    if (target.matches("select, [type=checkbox]")) target.blur()
    if (target.matches("[inputmode=decimal]")) target.value = target.defaultValue // until accepted
  })
  on("input", "[data-live]", (target) => {
    send(target.dataset.live, [target.dataset.value ?? null, target.value], {supersede: true})
  })
  on("input", "form input[list]", (target, event) => {
    if (event.inputType === "insertReplacementText") target.form.requestSubmit()
  })
  on("pointerup", "[type=range][data-release]", (target) => send(target.dataset.release))
  on("pointerup", "[type=range]", (target) => setTimeout(() => target.blur()))
  on("keydown", "input", (target, event) => {
    if (event.key === "Escape") target.form?.reset()
    if (event.key === "Escape" && target.dataset.act && target.type === "text") target.value = target.defaultValue
    if (event.key === "Escape" || (event.key === "Enter" && !target.form)) target.blur()
  })
  on("submit", "form[data-act]", (form, event) => {
    event.preventDefault()
    send(form.dataset.act, Object.fromEntries(new FormData(form)))
    form.reset()
    el.getRootNode().activeElement?.blur()
  })
}

function mount({model, el}) {
  el.getRootNode().adoptedStyleSheets = [sheet]
  const mark = () => {
    el.querySelector("[aria-current]")?.removeAttribute("aria-current")
    const marked = model.mark && el.querySelector(`[data-key="${model.mark}"]`)
    if (!marked) return
    marked.setAttribute("aria-current", "true")
    requestAnimationFrame(() => marked.scrollIntoView({block: "nearest"}))
  }
  const show = () => {
    const template = document.createElement("template")
    template.innerHTML = model.html
    patchChildren(el, template.content)
    mark()
  }
  show()
  model.get_child("parts").forEach((part, i) => el.querySelector(`[data-slot="${i}"]`).append(part))
  model.on("html", show)
  model.on("mark", mark)
  if (!fragments.has(el)) listen(el, window.peaklens.send)
  fragments.add(el)
}
