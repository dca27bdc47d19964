// The Atom management API.
const { XMLBuilder, XMLParser, XMLValidator } = require("fast-xml-parser");
const ns = require("./namespace");
const tokens = require("./tokens");

const { Refusal, settings, seen } = ns;
const ATOM = "http://www.w3.org/2005/Atom";
const CONNECT = "http://schemas.microsoft.com/netservices/2010/10/servicebus/connect";
const INSTANCE = "http://www.w3.org/2001/XMLSchema-instance";
const FOREVER = "P10675199DT2H48M5.4775807S";

// Each kind's elements in the order that Azure needs, with their defaults.
const table = (text) => Object.fromEntries(text.trim().split(/\s+/).map((entry) => entry.split("=")));
const ELEMENTS = {
  Queue: table(`LockDuration=PT1M MaxSizeInMegabytes=1024 RequiresDuplicateDetection=false RequiresSession=false
    DefaultMessageTimeToLive=${FOREVER} DeadLetteringOnMessageExpiration=false DuplicateDetectionHistoryTimeWindow=PT10M
    MaxDeliveryCount=10 EnableBatchedOperations=true AuthorizationRules Status=Active ForwardTo UserMetadata
    AutoDeleteOnIdle=${FOREVER} EnablePartitioning=false EntityAvailabilityStatus=Available EnableExpress=false`),
  Topic: table(`DefaultMessageTimeToLive=${FOREVER} MaxSizeInMegabytes=1024 RequiresDuplicateDetection=false
    DuplicateDetectionHistoryTimeWindow=PT10M EnableBatchedOperations=true AuthorizationRules Status=Active UserMetadata
    SupportOrdering=false AutoDeleteOnIdle=${FOREVER} EnablePartitioning=false EntityAvailabilityStatus=Available
    EnableExpress=false`),
  Subscription: table(`LockDuration=PT1M RequiresSession=false DefaultMessageTimeToLive=${FOREVER}
    DeadLetteringOnMessageExpiration=false DeadLetteringOnFilterEvaluationExceptions=true DefaultRuleDescription
    MaxDeliveryCount=10 EnableBatchedOperations=true Status=Active ForwardTo UserMetadata AutoDeleteOnIdle=${FOREVER}
    EntityAvailabilityStatus=Available`),
  Rule: table("Filter Action Name"),
};

const options = { ignoreAttributes: false, attributeNamePrefix: "@", parseTagValue: false, htmlEntities: true };
const xml = (tree) => new XMLBuilder(options).build(tree);
const bad = (text) => new Refusal(400, "", `SubCode=40000. ${text}`);

// Azure would ignore a misplaced element. To refuse it is the only way to show the mistake.
function ordered(kind, given) {
  const order = Object.keys(ELEMENTS[kind]);
  const names = Object.keys(given).filter((name) => !name.startsWith("@"));
  names.forEach((name, index) => {
    if (order.indexOf(name) <= order.indexOf(names[index - 1])) throw bad(`${name} is unknown or out of order.`);
  });
  return { ...ELEMENTS[kind], ...Object.fromEntries(names.map((name) => [name, given[name]])) };
}

function parse(body) {
  if (XMLValidator.validate(body) !== true || !body.includes(ATOM) || !body.includes(CONNECT)) throw bad("Not an entry.");
  const content = new XMLParser({ ...options, removeNSPrefix: true }).parse(body).entry?.content ?? {};
  const kind = Object.keys(ELEMENTS).find((name) => `${name}Description` in content);
  if (!kind || content["@type"] !== "application/xml") throw bad("The entry has no description.");
  return [kind, ordered(kind, content[`${kind}Description`])];
}

function checkName(name, longest, pattern) {
  const isValid = pattern.test(name) && /^[a-z0-9](.*[a-z0-9])?$/i.test(name) && name.length <= longest;
  if (!isValid && name !== "$Default") throw bad(`The name '${name}' is not allowed.`);
}

function checkFields(fields, request) {
  const within = (name, least, most) => {
    const value = fields[name] ? ns.milliseconds(fields[name]) : least;
    if (value < least || value > most) throw bad(`${name} is out of range.`);
  };
  within("LockDuration", 5000, 300_000);
  within("AutoDeleteOnIdle", 300_000, Infinity);
  if (fields.MaxDeliveryCount < 1 || fields.MaxDeliveryCount >= 2 ** 31) throw bad("MaxDeliveryCount is out of range.");
  if (fields.UserMetadata?.length > 1024) throw bad("UserMetadata is too long.");
  if (!fields.ForwardTo) return;
  if (!/^(sb|https):\/\//.test(fields.ForwardTo)) throw bad("ForwardTo must be absolute.");
  const token = request.headers.servicebussupplementaryauthorization?.replace(/^Bearer /, "");
  tokens.demand(tokens.verify(token, fields.ForwardTo), "Manage");
  if (!ns.find(ns.pathOf(fields.ForwardTo))) throw bad("The entity to forward to does not exist.");
  if (fields.RequiresSession === "true") throw bad("An entity with sessions cannot forward.");
  fields.ForwardTo = fields.ForwardTo.toLowerCase();
}

function ruleOf(fields) {
  checkName(fields.Name, 50, /^[\w.-]+$/);
  const isSql = fields.Filter.SqlExpression !== undefined;
  if (!(isSql ? /^(Sql|True|False)Filter$/ : /^CorrelationFilter$/).test(fields.Filter["@type"])) throw bad("Filter type.");
  if (fields.Action?.SqlExpression) throw bad("The double knows no actions.");
  return { fields, test: ns.compile(fields.Filter) };
}

function put(path, body, request) {
  const [kind, { DefaultRuleDescription: firstRule, ...fields }] = parse(body);
  const [, above, step, name] = /^(.*)\/(subscriptions|rules)\/([^/]*)$/i.exec(path) ?? [];
  if ((step?.toLowerCase() ?? "") !== ({ Subscription: "subscriptions", Rule: "rules" }[kind] ?? "")) throw bad("Wrong path.");
  if (step) checkName(name, 50, /^[\w.-]+$/);
  else checkName(path, 260, /^[\w.-]+(\/[\w.-]+)*$/);
  if (settings.tier === "Basic" && (kind !== "Queue" || fields.RequiresSession === "true")) throw bad("Not on the Basic tier.");
  checkFields(fields, request);
  const [parent, existing] = [above && ns.find(above), ns.find(path)];
  const isUpdate = request.headers["if-match"] === "*";
  if ((step && !parent) || (isUpdate && !existing)) throw new Refusal(404, "", "SubCode=40400. Not found.");
  const rule = kind === "Rule" ? ruleOf({ ...fields, Name: name }) : {};
  if (isUpdate) {
    if (fields.RequiresSession !== existing.fields.RequiresSession) throw bad("RequiresSession cannot change.");
    return [200, entry(Object.assign(existing, { fields }, rule), request)];
  }
  if (existing) throw new Refusal(409, "", `SubCode=40900. The messaging entity '${path}' already exists.`);
  const isNested = (other) => [[path, other.path], [other.path, path]].some(([a, b]) => a.toLowerCase().startsWith(`${b.toLowerCase()}/`));
  if (!step && [...ns.entities.values()].some(isNested)) throw bad("Queues and topics are the leaves of the namespace.");
  if (kind === "Subscription" && parent.children.size >= 2000) throw new Refusal(403, "", "Too many subscriptions.");
  const everything = { Filter: { "@type": "TrueFilter", SqlExpression: "1=1" }, Name: "$Default" };
  const first = kind === "Subscription" && ruleOf(ordered("Rule", firstRule ?? everything));
  const entity = Object.assign(ns.add(path, kind, fields, parent), rule);
  if (first) Object.assign(ns.add(`${path}/rules/${first.fields.Name}`, "Rule", {}, entity), first);
  return [201, entry(entity, request)];
}

// The parser dropped the prefixes of `type` and of its value's schema.
function typed(node) {
  if (typeof node !== "object") return node;
  if (Array.isArray(node)) return node.map(typed);
  const { "@type": type, ...rest } = node;
  const inner = Object.fromEntries(Object.entries(rest).map(([name, value]) => [name, typed(value)]));
  if (!type?.includes(":")) return { "@i:type": type, ...inner };
  return { "@i:type": `d6p1:${type.split(":")[1]}`, "@xmlns:d6p1": "http://www.w3.org/2001/XMLSchema", ...inner };
}

function wrap(path, title, name, description, request) {
  const id = `https://${request.headers.host}/${path}?api-version=2021-05`;
  const content = { "@type": "application/xml", [name]: { "@xmlns": CONNECT, "@xmlns:i": INSTANCE, ...description } };
  return { entry: { "@xmlns": ATOM, id, title: { "@type": "text", "#text": title }, link: { "@rel": "self", "@href": id }, content } };
}

function entry({ path, kind, fields, messages, dead, parent }, request) {
  const now = new Date().toISOString();
  const CountDetails = {
    "@xmlns:d2p1": "http://schemas.microsoft.com/netservices/2011/06/servicebus",
    "d2p1:ActiveMessageCount": messages.length,
    "d2p1:DeadLetterMessageCount": dead,
    "d2p1:TransferDeadLetterMessageCount": 0,
  };
  const description =
    kind === "Rule"
      ? { ...typed(fields), Action: { "@i:type": "EmptyRuleAction" }, CreatedAt: now }
      : { ...fields, MessageCount: messages.length + dead, CreatedAt: now, UpdatedAt: now, AccessedAt: now, CountDetails };
  return wrap(path, parent ? path.split("/").pop() : path.toLowerCase(), `${kind}Description`, description, request);
}

function get(path, query, request) {
  const feed = (title, list) => {
    const [skip, top] = [Number(query.get("$skip")), Math.min(Number(query.get("$top") ?? 100), 100)];
    const page = list.slice(skip, skip + top).map((entity) => entry(entity, request).entry);
    return [200, { feed: { "@xmlns": ATOM, title: { "@type": "text", "#text": title }, entry: page } }];
  };
  if (path === "$namespaceinfo") {
    const now = new Date().toISOString();
    const info = { CreatedTime: now, MessagingSKU: settings.tier, MessagingUnits: 1, ModifiedTime: now, Name: "double" };
    return [200, wrap(path, "double", "NamespaceInfo", info, request)];
  }
  const all = /^\$Resources\/(queue|topic)s$/i.exec(path)?.[1].toLowerCase();
  if (all) return feed(path, [...ns.entities.values()].filter(({ kind }) => kind.toLowerCase() === all));
  const [, above, step] = /^(.*)\/(subscriptions|rules)$/i.exec(path) ?? [];
  const entity = ns.find(above ?? path);
  if (entity) return step ? feed(step, ns.children(entity)) : [200, entry(entity, request)];
  if (/\/subscriptions\//i.test(path)) throw new Refusal(404, "", "SubCode=40400. Not found.");
  return feed("Publicly Listed Services", []);
}

function answer(request, body) {
  const url = new URL(request.url, `https://${request.headers.host}`);
  const { authorization = "" } = request.headers;
  const token = /^Bearer (entra.*)|^(SharedAccessSignature .*)/.exec(authorization)?.slice(1).join("");
  tokens.demand(tokens.verify(token, url.href), "Manage");
  if (!url.searchParams.has("api-version")) throw bad("The api-version is missing.");
  ns.throttle();
  const path = ns.pathOf(url.pathname);
  if (request.method === "GET") return get(path, url.searchParams, request);
  if (ns.random() < settings.conflicts) {
    seen.conflicts++;
    throw new Refusal(409, "", "SubCode=40901. Another conflicting operation is in progress.");
  }
  if (settings.writesLeft !== null && settings.writesLeft-- <= 0) throw new Refusal(403, "", "The test allows no more writes.");
  let outcome = [200];
  if (request.method === "PUT") {
    if (!request.headers["content-type"]?.startsWith("application/atom+xml")) throw bad("Wrong content type.");
    outcome = put(path, body, request);
  } else if (request.method === "DELETE" && ns.find(path)) ns.remove(ns.find(path));
  else throw new Refusal(404, "", "SubCode=40400. Not found.");
  seen.writes.push({ method: request.method, path, body, authorization });
  return outcome;
}

exports.serve = async (request, response) => {
  let status, tree;
  try {
    [status, tree] = answer(request, Buffer.concat(await request.toArray()).toString());
  } catch (error) {
    if (!(error instanceof Refusal) && !request.errored) throw error;
    [status, tree] = [error.status ?? 400, { Error: { Code: error.status, Detail: error.message } }];
  }
  const type = status < 300 ? "application/atom+xml" : "application/xml";
  response.writeHead(status, { "content-type": `${type}; charset=utf-8` }).end(tree && xml(tree));
};
