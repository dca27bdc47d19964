// Service Bus's use of AMQP 1.0: tokens, links, settlement and the renewal of locks.
const rhea = require("rhea");
const ns = require("./namespace");
const tokens = require("./tokens");

const { Refusal, settings, seen } = ns;
const { types } = rhea;
const SESSION_FILTER = "com.microsoft:session-filter";
const BATCH = 0x80013700;
const TICKS_AT_1970 = 621355968000000000n;
const largest = () => (settings.tier === "Premium" ? 1024 : 256) * 1024;

// A message is passed on as its bytes, since decoding loses the types of its properties.
const decode = rhea.message.decode;
rhea.message.decode = (bytes) => Object.assign(decode(bytes), { bytes });

// Azure writes every field of a frame or section, and the Python SDK relies on that.
const FIELDS = { 0x10: 10, 0x11: 8, 0x12: 14, 0x13: 11, 0x14: 11, 0x15: 6, 0x16: 3, 0x17: 1, 0x18: 1, 0x1d: 3, 0x70: 5, 0x73: 13 };
const write = types.Writer.prototype.write;
types.Writer.prototype.write = function (typed) {
  const length = FIELDS[typed.descriptor?.value];
  const fields = Array.from({ length }, (_, index) => typed.value[index] ?? types.Null());
  return write.call(this, length ? types.described_nc(typed.descriptor, types.List32(fields)) : typed);
};

function sections(bytes, isWanted) {
  const [reader, kept] = [new types.Reader(bytes), []];
  while (reader.remaining()) {
    const start = reader.position;
    if (isWanted(reader.read().descriptor.value)) kept.push(bytes.subarray(start, reader.position));
  }
  return Buffer.concat(kept);
}

const errorOf = (refusal) => {
  if (!(refusal instanceof Refusal)) throw refusal;
  return { condition: refusal.condition, description: refusal.message };
};

// rhea would merge a rejection into the range of a neighbour's acceptance.
function reject(delivery, error) {
  delivery.link.connection._process();
  delivery.update(true, rhea.message.rejected({ error }).described());
  delivery.link.connection._process();
}

// A link needs a token that was put for its own address or entity, for as long as it lives.
function admit(link, address, right) {
  link.node = ns.pathOf(address).replace(/\/\$management$/, "");
  const grant = (path) => link.connection.grants.get(path.toLowerCase());
  link.check = () => tokens.demand(grant(ns.pathOf(address)) ?? grant(link.node), right);
  link.check();
  const entity = ns.find(link.node);
  if (!entity) throw new Refusal(404, "amqp:not-found", `The messaging entity '${link.node}' could not be found.`);
  return entity;
}

function attach(link, setUp) {
  link.usedAt = Date.now();
  link.fail = (condition, description) => {
    detach(link, true);
    link.close({ condition, description });
  };
  try {
    setUp();
  } catch (refusal) {
    return link.close(errorOf(refusal));
  }
  link.set_source(link.echoed ?? { address: link.source?.address });
  link.set_target({ address: link.target?.address });
  link.local.attach.snd_settle_mode = link.snd_settle_mode;
  link.local.attach.rcv_settle_mode = link.rcv_settle_mode;
  link.entity?.links.add(link);
  link.connection.attached.add(link);
}

// A message's lock outlives its link. A session's is freed only by a proper goodbye.
function detach(link, isOrderly) {
  link.entity?.links.delete(link);
  link.connection.attached.delete(link);
  if (link.held && isOrderly) ns.unlockSession(link.entity, link.held, false);
}

function openReader(link) {
  const { address, filter } = link.source;
  if (address === "$cbs") return;
  const queue = admit(link, address, "Listen");
  if (address.endsWith("/$management")) return;
  if (queue.kind === "Topic" || queue.fields.ForwardTo) throw new Refusal(400, "amqp:not-allowed", "It cannot be read.");
  ns.throttle();
  const id = filter?.[SESSION_FILTER];
  if (ns.hasSessions(queue) !== (id !== undefined)) {
    throw new Refusal(400, "amqp:not-allowed", "The receiver and the entity disagree about sessions.");
  }
  if (id !== undefined) {
    link.held = ns.lockSession(queue, id, link);
    link.echoed = { address, filter: { [SESSION_FILTER]: id } };
    const ticks = Buffer.alloc(8);
    ticks.writeBigInt64BE(BigInt(link.held.until) * 10000n + TICKS_AT_1970);
    link.local.attach.properties = { "com.microsoft:locked-until-utc": types.wrap_long(ticks) };
  }
  let sent = 0;
  link.entity = queue;
  link.hasCredit = () => link.is_open() && sent < link.delivery_count + link.credit;
  link.finishDrain = () => {
    if (!link._draining || !link.hasCredit()) return;
    sent = link.delivery_count + link.credit;
    link.set_drained(true);
    link.connection._register();
  };
  link.deliver = (message) => {
    const message_annotations = {
      "x-opt-sequence-number": types.wrap_long(message.sequence),
      "x-opt-enqueued-time": new Date(message.at),
      "x-opt-locked-until": new Date((message.lock.session ?? message.lock).until),
    };
    const head = rhea.message.encode({ delivery_count: message.count, ttl: message.decoded.ttl, message_annotations });
    const bytes = Buffer.concat([sections(head, (code) => code < 0x73), message.bare]);
    Object.assign(link.send(bytes, message.lock.token, 0), { message, lock: message.lock });
    if (link.snd_settle_mode === 1) ns.complete(queue, message);
    link.usedAt = queue.usedAt = Date.now();
    sent++;
  };
}

function settle({ delivery, sender }, outcome) {
  const { message, lock } = delivery;
  if (!message) return;
  if (message.lock !== lock) {
    return setImmediate(reject, delivery, { condition: `com.microsoft:${lock.session ? "session" : "message"}-lock-lost` });
  }
  message.lock = null;
  const isDead = delivery.remote_state.error?.condition === "com.microsoft:dead-letter";
  if (outcome === "accepted" || isDead) ns.complete(sender.entity, message);
  else ns.giveBack(sender.entity, message, outcome !== "released");
  if (isDead) sender.entity.dead++;
  delivery.update(true, rhea.message.accepted().described());
}

function store(entity, bytes) {
  const decoded = decode(bytes);
  const sizes = Object.entries(decoded.application_properties ?? {}).map((pair) => Buffer.byteLength(pair.join("")));
  if (bytes.length > largest() || Math.max(...sizes) > 32768 || sizes.reduce((a, b) => a + b, 0) > 65536) {
    throw new Refusal(413, "amqp:link:message-size-exceeded", "The message or its properties exceed the limit.");
  }
  if ([decoded.message_id, decoded.group_id].some((id) => id?.length > 128)) {
    throw new Refusal(400, "com.microsoft:argument-out-of-range", "An id has more than 128 characters.");
  }
  ns.enqueue(entity, { bare: sections(bytes, (code) => code >= 0x73), decoded });
}

// A lock token is its delivery tag, read as a .NET GUID.
const GUID_ORDER = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];

const operations = {
  "put-token"({ connection }, { application_properties: { name, type }, body }) {
    // The Python SDK calls a signature `jwt`, too.
    const isSignature = type === "servicebus.windows.net:sastoken" && !body.startsWith("entra.");
    if (type !== "jwt" && !isSignature) throw new Refusal(400, "amqp:not-allowed", "The token's type is wrong.");
    connection.grants.set(ns.pathOf(name).toLowerCase(), tokens.verify(body, name));
  },
  "com.microsoft:renew-lock"(link, { body }) {
    const queue = ns.find(link.node);
    const expirations = body["lock-tokens"].map((guid) => {
      const tag = Buffer.from(GUID_ORDER.map((index) => guid[index]));
      const lock = queue?.messages.find((message) => message.lock?.token.equals(tag))?.lock;
      if (!lock || lock.session) throw new Refusal(410, "com.microsoft:message-lock-lost", "The lock is not valid.");
      return (lock.until = ns.lockEnd(queue));
    });
    return { expirations: types.wrap_array(expirations, 0x83) };
  },
  "com.microsoft:renew-session-lock"(link, { application_properties: properties, body }) {
    const queue = ns.find(link.node);
    const session = queue?.sessions.get(body["session-id"]);
    if (session?.link.connection !== link.connection || session.link.name !== properties["associated-link-name"]) {
      throw new Refusal(410, "com.microsoft:session-lock-lost", "The session lock has expired.");
    }
    return { expiration: new Date((session.until = ns.lockEnd(queue))) };
  },
};

function respond(link, request) {
  const isCbs = link.target.address === "$cbs";
  const names = isCbs ? ["status-code", "status-description", "error-condition"] : ["statusCode", "statusDescription", "errorCondition"];
  let [values, body] = [[isCbs ? 202 : 200, "OK"], null];
  try {
    const { operation } = request.application_properties;
    if (!operations[operation] || isCbs !== (operation === "put-token")) throw new Refusal(501, "amqp:not-implemented", operation);
    if (!isCbs) ns.throttle();
    body = operations[operation](link, request);
  } catch (refusal) {
    values = [refusal.status, errorOf(refusal).description, types.wrap_symbol(refusal.condition)];
  }
  values[0] = types.wrap_int(values[0]);
  const isWayBack = (each) =>
    each.is_sender() &&
    each.source.address === link.target.address &&
    (request.reply_to ? [each.target?.address, each.name].includes(request.reply_to) : each.session === link.session);
  const application_properties = Object.fromEntries(values.map((value, index) => [names[index], value]));
  const id = request.message_id;
  const correlation_id = Buffer.isBuffer(id) ? types.wrap_uuid(id) : id;
  const back = [...link.connection.attached].find(isWayBack);
  if (back) back.usedAt = Date.now();
  back?.send({ correlation_id, application_properties, body });
}

const container = rhea.create_container();
container.sasl_server_mechanisms.enable_anonymous();
container.on("sender_open", ({ sender }) => attach(sender, () => openReader(sender)));
container.on("receiver_open", ({ receiver }) =>
  attach(receiver, () => {
    const { address } = receiver.target;
    receiver.local.attach.max_message_size = largest();
    if (address.endsWith("/$management")) admit(receiver, address, "Listen");
    else if (address !== "$cbs") receiver.entity = admit(receiver, address, "Send");
    receiver.set_credit_window(1000);
    receiver.add_credit(1000);
  }),
);
container.on("message", ({ receiver, message, delivery, format }) => {
  if (!receiver.connection.attached.has(receiver)) return;
  receiver.usedAt = Date.now();
  try {
    if (receiver.entity) {
      ns.throttle();
      const all = format === BATCH ? [decode(message).body.content].flat() : [message.bytes];
      for (const bytes of all) store(receiver.entity, bytes);
    } else setImmediate(respond, receiver, message);
    delivery.update(true, rhea.message.accepted().described());
  } catch (refusal) {
    reject(delivery, errorOf(refusal));
  }
});
for (const outcome of ["accepted", "rejected", "released", "modified"]) {
  container.on(outcome, (context) => settle(context, outcome));
}
container.on("sender_flow", ({ sender }) => sender.entity && ns.wake(sender.entity));
// After the dispositions that came before it, which rhea reports a tick later.
container.on("sender_close", ({ sender }) => setImmediate(detach, sender, true));
container.on("receiver_close", ({ receiver }) => detach(receiver, true));
container.on("session_close", ({ session }) => session.each_link((link) => setImmediate(detach, link, true)));
container.on("connection_close", ({ connection }) => connection.attached.forEach((link) => detach(link, true)));
container.on("disconnected", () => {});
container.on("protocol_error", (error) => console.error("the double:", error));

exports.accept = (socket) => {
  const connection = container.create_connection({
    ...{ max_frame_size: 65536, idle_time_out: 120_000, session_buffer_size: 1_000_000 },
    ...{ autoaccept: false, credit_window: 0, treat_modified_as_released: false },
  });
  Object.assign(connection, { grants: new Map(), attached: new Set() }).accept(socket);
  const watch = setInterval(() => {
    for (const link of connection.attached) {
      try {
        link.check?.();
        if (link.check && Date.now() > link.usedAt + settings.idleLink) {
          seen.idleLinks++;
          link.fail("amqp:link:detach-forced", "The link was idle for too long.");
        }
      } catch (refusal) {
        link.fail(refusal.condition, refusal.message);
      }
    }
  }, 100);
  socket.on("close", () => {
    clearInterval(watch);
    connection.attached.forEach((link) => detach(link, false));
  });
};
