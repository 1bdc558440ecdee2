// Sends dropped or chosen files. The server asks for each piece, so it never holds more than one.

async function collect(entry) {
  if (entry.name.startsWith(".")) return []
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))]]
  const reader = entry.createReader()
  const found = []
  for (;;) {
    const batch = await new Promise(reader.readEntries.bind(reader))
    if (!batch.length) return found
    for (const child of batch) found.push(...(await collect(child)))
  }
}

export function render(context) {
  const {model, el} = context
  window.peaklens.mount(context)
  let drop = 0
  let stream = null
  // A drop starts as an action. Bokeh cannot send a late-built model's message before any other.
  const tell = (message) => window.peaklens.send(el.firstElementChild.dataset.action, message)
  const fail = (error) => tell({drop, failed: error.message})
  const begin = (files) => {
    stream = new Blob(files.map(([, file]) => file))
    tell({drop: ++drop, files: files.map(([name, file]) => [name, file.size])})
  }
  model.on("msg:custom", async (wanted) => {
    if (wanted.drop !== drop) return
    try {
      const piece = await stream.slice(wanted.from, wanted.to).arrayBuffer()
      model.send_msg({drop: wanted.drop, piece})
    } catch (error) {
      fail(error)
    }
  })

  el.addEventListener("click", (event) => event.target.closest("[data-pick]")?.nextElementSibling.click())
  el.addEventListener("change", ({target}) => {
    if (target.files?.length) begin([...target.files].map((f) => [f.webkitRelativePath || f.name, f]))
    target.value = ""
  })
  // While the zone is shown, the whole page takes drops: a near miss would make the browser leave.
  const on = (type, act) =>
    document.addEventListener(type, (event) => {
      if (!el.checkVisibility() || !event.dataTransfer.types.includes("Files")) return
      event.preventDefault()
      el.classList.toggle("hovered", type === "dragover")
      act?.(event.dataTransfer)
    })
  on("dragover")
  on("dragleave")
  on("drop", async ({items}) => {
    const found = [...items].filter((item) => item.kind === "file").map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()]
      return entry?.isDirectory ? collect(entry) : [[file.name, file]]
    })
    Promise.all(found).then((lists) => begin(lists.flat()), fail)
  })
}
