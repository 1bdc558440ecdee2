// Fetches a file from the server piece by piece, and has the browser save it.

export function render({model}) {
  let pieces = []
  model.on("msg:custom", ({file, first, piece, name}) => {
    if (first) pieces = []
    pieces.push(piece)
    if (!name) return model.send_msg({file})
    download({name, content: new Blob(pieces), type: "application/zip"})
    pieces = []
  })
}
