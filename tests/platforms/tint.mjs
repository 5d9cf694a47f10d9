// Compile shaders with Tint. Reads [{name, code}] as JSON, and prints what fails.
// The argument is the folder of the npm package `webgpu`.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { create } = await import(pathToFileURL(`${process.argv[2]}/index.js`));
const gpu = create(["backend=null"]);
const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });

const failures = {};
for (const { name, code } of JSON.parse(readFileSync(0, "utf8"))) {
  device.pushErrorScope("validation");
  device.createShaderModule({ code });
  const error = await device.popErrorScope();
  if (error) failures[name] = error.message;
}
process.stdout.write(JSON.stringify(failures), () => process.exit());
