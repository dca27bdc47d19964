// The entities and their messages: filters, forwarding and locks.
const { randomBytes } = require("node:crypto");

const settings = {
  tier: "Standard",
  seed: 1,
  throttling: 0.02, // the share of operations that are turned away
  conflicts: 0.1, // the share of management writes that meet a passing 409
  forwardDelay: 20, // at most, in milliseconds
  idleLink: 600_000,
  writesLeft: null, // how many more management writes succeed
};
const seen = { writes: [], throttled: 0, conflicts: 0, idleLinks: 0 };
const entities = new Map(); // by path, in lower case
let sequence = 0;

// An HTTP status, and the AMQP condition that goes with it.
class Refusal extends Error {
  constructor(status, condition, text) {
    super(text);
    Object.assign(this, { status, condition });
  }
}

function random() {
  settings.seed = (settings.seed * 48271) % 2147483647;
  return settings.seed / 2147483647;
}

function throttle() {
  if (random() >= settings.throttling) return;
  seen.throttled++;
  throw new Refusal(503, "com.microsoft:server-busy", "The namespace is being throttled. Error code : 50009.");
}

const find = (path) => entities.get(path.toLowerCase());
const pathOf = (address) => decodeURIComponent(address.replace(/^\w+:\/\/[^/]*/, "").replace(/^\/|\/$/g, ""));
const children = (parent) => [...parent.children.values()];
const hasSessions = (entity) => entity.fields.RequiresSession === "true";

function milliseconds(duration) {
  const parts = /^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$/.exec(duration);
  if (!parts) throw new Refusal(400, "", `'${duration}' is no duration.`);
  return [86400, 3600, 60, 1].reduce((sum, unit, index) => sum + unit * 1000 * (parts[index + 1] ?? 0), 0);
}
const lockEnd = (queue) => Date.now() + milliseconds(queue.fields.LockDuration);

function add(path, kind, fields, parent) {
  const entity = { path, kind, fields, parent, children: new Map(), messages: [], dead: 0, usedAt: Date.now() };
  entities.set(path.toLowerCase(), Object.assign(entity, { links: new Set(), sessions: new Map() }));
  parent?.children.set(path.toLowerCase(), entity);
  return entity;
}

function remove(entity) {
  children(entity).forEach(remove);
  entities.delete(entity.path.toLowerCase());
  entity.parent?.children.delete(entity.path.toLowerCase());
  for (const link of entity.links) link.fail("amqp:link:detach-forced", "The entity was deleted.");
}

// Of SQL it knows `1=1`, `1=0` and `NAME = 'TEXT'`. The names of properties ignore case.
function compile({ SqlExpression: sql, Properties: pairs }) {
  const has = (name, value) => (properties) =>
    Object.entries(properties).some(([key, found]) => key.toLowerCase() === name.toLowerCase() && found === value);
  if (sql === undefined) {
    const tests = [pairs?.KeyValueOfstringanyType ?? []].flat().map(({ Key, Value }) => has(Key, Value["#text"]));
    if (tests.length === 0) throw new Refusal(400, "", "A correlation filter needs a property.");
    return (properties) => tests.every((test) => test(properties));
  }
  if (/^1=[01]$/.test(sql)) return () => sql === "1=1";
  const [, name, value] = /^(\w+) = '([^']*)'$/.exec(sql) ?? [];
  if (!name || sql.length > 1024) throw new Refusal(400, "", `The double cannot evaluate: ${sql}`);
  return has(name, value);
}

function enqueue(entity, { bare, decoded }) {
  if (["Disabled", "SendDisabled"].includes(entity.fields.Status)) {
    throw new Refusal(403, "com.microsoft:entity-disabled", `The entity '${entity.path}' is disabled.`);
  }
  entity.usedAt = Date.now();
  if (entity.kind === "Topic") {
    const matches = (rule) => rule.test(decoded.application_properties ?? {});
    for (const each of children(entity)) if (children(each).some(matches)) enqueue(each, { bare, decoded });
    return;
  }
  if (hasSessions(entity) && !decoded.group_id) {
    throw new Refusal(400, "amqp:not-allowed", "The entity requires sessions, and the message has no session id.");
  }
  entity.messages.push({ bare, decoded, sequence: ++sequence, count: 0, at: Date.now() });
  wake(entity);
}

// Each forwarder runs at its own pace. What it cannot deliver is dead-lettered at the source.
function forward(source) {
  for (const message of source.messages.splice(0)) {
    try {
      enqueue(find(pathOf(source.fields.ForwardTo)), message);
    } catch {
      source.dead++;
    }
  }
}

function wake(entity) {
  const { ForwardTo } = entity.fields;
  const run = () => {
    entity.timer = null;
    (ForwardTo ? forward : handOut)(entity);
  };
  entity.timer ??= ForwardTo ? setTimeout(run, random() * settings.forwardDelay) : setImmediate(run);
}

function handOut(queue) {
  for (let busy = true; busy; ) {
    busy = false;
    for (const link of queue.links) {
      if (!link.hasCredit?.()) continue;
      const isFree = ({ lock, decoded }) => !lock && (!link.held || decoded.group_id === link.held.id);
      const message = queue.messages.find(isFree);
      if (!message) continue;
      busy = true;
      if (message.decoded.ttl && Date.now() > message.at + message.decoded.ttl) {
        complete(queue, message);
        continue;
      }
      message.lock = { token: randomBytes(16), until: lockEnd(queue), session: link.held };
      link.deliver(message);
    }
  }
  for (const link of queue.links) link.finishDrain?.();
}

const complete = (queue, message) => queue.messages.splice(queue.messages.indexOf(message), 1);

// Without sessions, a message returns only near the front.
function giveBack(queue, message, failures) {
  message.lock = null;
  message.count += Number(failures);
  if (message.count >= Number(queue.fields.MaxDeliveryCount)) {
    complete(queue, message);
    queue.dead++;
  } else if (!hasSessions(queue)) {
    complete(queue, message);
    queue.messages.splice(Math.floor(random() * 3), 0, message);
  }
  wake(queue);
}

function lockSession(queue, id, link) {
  if (queue.sessions.has(id)) {
    throw new Refusal(409, "com.microsoft:session-cannot-be-locked", `The session '${id}' is locked by another receiver.`);
  }
  queue.sessions.set(id, { id, link, until: lockEnd(queue) });
  return queue.sessions.get(id);
}

function unlockSession(queue, session, expired) {
  if (queue.sessions.get(session.id) !== session) return;
  queue.sessions.delete(session.id);
  for (const message of queue.messages.filter(({ lock }) => lock?.session === session)) giveBack(queue, message, expired);
  if (expired) session.link.fail("com.microsoft:session-lock-lost", "The session lock has expired.");
}

// `isOver` gets a message or nothing, and the lock.
function expireLocks(isOver, times = 1) {
  for (const queue of entities.values()) {
    for (const session of queue.sessions.values()) if (isOver(undefined, session)) unlockSession(queue, session, true);
    const over = queue.messages.filter((each) => each.lock && !each.lock.session && isOver(each, each.lock));
    for (const message of over) giveBack(queue, message, times);
  }
}

setInterval(() => {
  expireLocks((_, lock) => lock.until < Date.now());
  for (const entity of entities.values()) {
    const limit = entity.fields.AutoDeleteOnIdle;
    if (limit && Date.now() > entity.usedAt + milliseconds(limit)) remove(entity);
  }
}, 100);

module.exports = {
  ...{ settings, seen, entities, Refusal, random, throttle, milliseconds },
  ...{ find, pathOf, children, hasSessions, add, remove, compile, enqueue, wake },
  ...{ lockEnd, complete, giveBack, lockSession, unlockSession, expireLocks },
};
