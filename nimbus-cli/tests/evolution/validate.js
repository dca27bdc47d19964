// Usage: node validate.js DOCUMENT.json DOCUMENT.yaml [ENVELOPE.json...]
// Prints each problem, and exits with 1 if there is any.
const { readFileSync } = require("node:fs");
const { isDeepStrictEqual } = require("node:util");
const { Parser } = require("@asyncapi/parser");
const Ajv = require("ajv");
const yaml = require("js-yaml");

const WARNING = 1;

async function problems([jsonText, yamlText, ...envelopes]) {
  const found = [];
  for (const text of [jsonText, yamlText]) {
    const { document, diagnostics } = await new Parser().parse(text);
    for (const { severity, code, message, path } of diagnostics) {
      if (severity <= WARNING) found.push(`${code} at ${path.join("/")}: ${message}`);
    }
    if (!document) found.push("the parser gave no document");
  }
  const document = JSON.parse(jsonText);
  if (!isDeepStrictEqual(yaml.load(yamlText), document)) found.push("the YAML differs from the JSON");
  if (found.length > 0) return found;

  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(document, "document");
  for (const envelope of envelopes.map((text) => JSON.parse(text))) {
    const [key] = Object.entries(document.components.messages).find(
      ([, message]) => message["x-nimbus-urn"] === envelope.messageType[0],
    );
    const payload = { $ref: `document#/components/messages/${key}/payload` };
    if (!ajv.validate(payload, envelope)) found.push(`${key}: ${ajv.errorsText()}`);
  }
  return found;
}

problems(process.argv.slice(2).map((file) => readFileSync(file, "utf8"))).then((found) => {
  console.log(found.length > 0 ? found.join("\n") : "valid");
  process.exitCode = found.length > 0 ? 1 : 0;
});
