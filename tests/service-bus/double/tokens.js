// Shared access signatures, and stand-ins for Entra ID's tokens.
const { createHmac } = require("node:crypto");
const { Refusal } = require("./namespace");

const POLICIES = {
  RootManageSharedAccessKey: { key: "cm9vdCBrZXkgb2YgdGhlIGRvdWJsZQ+/=", rights: ["Manage", "Send", "Listen"] },
  service: { key: "c2VuZCBhbmQgbGlzdGVu+/=", rights: ["Send", "Listen"] },
};

// Scheme, port, query and case do not count.
function place(uri) {
  const [, host, path] = /^(?:\w+:\/\/)?([^/:?]*)(?::\d+)?([^?]*)/.exec(uri.toLowerCase());
  return `${host}${path}/`.replace(/\/+$/, "/");
}

function signed(token, resource) {
  const text = /^SharedAccessSignature (.*)/.exec(token)?.[1] ?? "";
  const { sr = "", sig = "", se, skn = "" } = Object.fromEntries(text.split("&").map((pair) => pair.split("=")));
  const policy = POLICIES[decodeURIComponent(skn)];
  const expected = policy && createHmac("sha256", policy.key).update(`${sr}\n${se}`).digest("base64");
  if (decodeURIComponent(sig.replaceAll("+", " ")) !== expected) {
    throw new Refusal(401, "amqp:unauthorized-access", "InvalidSignature: the token's signature is wrong.");
  }
  if (!place(resource).startsWith(place(decodeURIComponent(sr)))) {
    throw new Refusal(401, "amqp:unauthorized-access", "InvalidAudience: the token is for another resource.");
  }
  return { rights: policy.rights, until: se * 1000 };
}

// What a token allows, and until when. One of Entra ID is `entra.EXPIRY`, in Unix milliseconds.
exports.verify = (token = "", resource) => {
  const grant = token.startsWith("entra.")
    ? { rights: POLICIES.RootManageSharedAccessKey.rights, until: Number(/^entra\.(\d+)$/.exec(token)?.[1]) }
    : signed(token, resource);
  if (!(grant.until > Date.now())) throw new Refusal(401, "amqp:unauthorized-access", "ExpiredToken: not valid now.");
  return grant;
};

exports.demand = (grant, right) => {
  if (!(grant?.until > Date.now() && grant.rights.includes(right))) {
    throw new Refusal(401, "amqp:unauthorized-access", `Unauthorized access. '${right}' claim(s) are required.`);
  }
};
