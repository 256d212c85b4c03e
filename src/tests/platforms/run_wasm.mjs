// Runs the `main` of a wasm32-unknown-unknown program. A panic there throws here.
import { readFileSync } from "node:fs";

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
process.exit(instance.exports.main(0, 0));
