// The socket to the server. Replies come in the order of their requests.

const REPLACED = 4000;

// Gives a function that sends a request and promises its reply. `onClose` gets the reason, in words.
export function connect(onClose) {
  const socket = new WebSocket(`ws://${location.host}/socket?token=${location.hash.slice(1)}`);
  socket.binaryType = "arraybuffer";
  const waiting = [];
  let wasOpen = false;
  const opened = new Promise((resolve) => (socket.onopen = resolve)).then(() => (wasOpen = true));

  socket.onmessage = ({ data }) => {
    const bytes = new Uint8Array(data);
    const end = bytes.indexOf(10);
    const reply = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
    const { resolve, reject } = waiting.shift();
    if (reply.error) reject(new Error(reply.error));
    else resolve({ ...reply, picture: new Blob([bytes.subarray(end + 1)]) });
  };
  socket.onclose = ({ code }) => {
    if (code === REPLACED) onClose("This scene is now open in another tab. Reload to bring it back here.");
    else if (wasOpen) onClose("The server has stopped. You can still download the shot.");
    else onClose("Open the whole address that splatrender view printed. It changes at each start.");
  };

  return async (name, fields = {}) => {
    await opened;
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify([name, fields]));
    return new Promise((resolve, reject) => waiting.push({ resolve, reject }));
  };
}
