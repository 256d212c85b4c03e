// Runs the race in `wasm.rs`.
import { readFileSync } from "node:fs";

const host = {
  now: () => performance.now(),
  print: (text, len) => console.log(Buffer.from(instance.exports.memory.buffer, text, len).toString()),
};
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host });
process.exit(instance.exports.main(0, 0));
