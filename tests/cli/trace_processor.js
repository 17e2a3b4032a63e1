// Usage: node trace_processor.js FOLDER
// Runs the build of Perfetto's trace processor in FOLDER, which expects to be a web worker.
// Its requests come on stdin, and its replies go to stdout.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));
globalThis.self = globalThis;
globalThis.location = { href: "file:///" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(_method, url) {
    this.response = read(path.basename(url));
  }
  send() {}
};
console.log = console.error;
vm.runInThisContext(read("engine_bundle.js").toString());

const port = { postMessage: (reply) => process.stdout.write(reply) };
self.onmessage({ data: port });
// It starts itself in a promise.
setImmediate(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }));
