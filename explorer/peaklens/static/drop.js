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

let sending = {drop: 0}

function beginUpload(zone, files) {
  const {action} = zone.dataset
  sending = {drop: sending.drop + 1, action, stream: new Blob(files.map(([, file]) => file))}
  window.peaklens.send(action, {drop: sending.drop, files: files.map(([name, file]) => [name, file.size])})
}

async function upload({drop, start, end}) {
  if (drop !== sending.drop) return
  const {action, stream} = sending
  const outcome = await stream.slice(start, end).arrayBuffer().then(
    (piece) => ({piece}),
    (error) => ({failed: error.message}),
  )
  window.peaklens.transfer(action, {drop, ...outcome})
}

function listenForFiles(el) {
  el.addEventListener("click", (event) => event.target.closest("[data-pick]")?.nextElementSibling.click())
  el.addEventListener("change", ({target}) => {
    if (!target.files?.length) return
    beginUpload(target.closest(".dropping"), [...target.files].map((f) => [f.webkitRelativePath || f.name, f]))
    target.value = ""
  })
}

// While a zone is shown, the whole page takes drops: a near miss would make the browser leave.
function listenForDrops() {
  const isLive = (zone) => zone?.checkVisibility() && !isInert(zone)
  const isInert = (node) => node && (node.closest("[inert]") || isInert(node.getRootNode().host))
  const on = (type, act) =>
    document.addEventListener(type, (event) => {
      const zone = [...fragments].map((el) => el.querySelector(".dropping")).find(isLive)
      if (!zone || !event.dataTransfer.types.includes("Files")) return
      event.preventDefault()
      zone.parentNode.classList.toggle("hovered", type === "dragover")
      act?.(zone, event.dataTransfer)
    })
  on("dragover")
  on("dragleave")
  on("drop", (zone, {items}) => {
    const found = [...items].filter((item) => item.kind === "file").map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()]
      return entry?.isDirectory ? collect(entry) : [[file.name, file]]
    })
    Promise.all(found).then(
      (lists) => beginUpload(zone, lists.flat()),
      (error) => window.peaklens.send(zone.dataset.action, {failed: error.message}),
    )
  })
}
