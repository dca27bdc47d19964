// A strict stand-in for one Service Bus namespace, written from Microsoft's documentation and SDKs.
// Where those leave room, it does what is worse for a client.
//
// It prints its port, where it speaks AMQP and HTTP, plain or over TLS. Each line of its input is a
// JSON array that names one of `controls`, and is answered by a line. It ends with its input.
const fs = require("node:fs");
const http = require("node:http");
const net = require("node:net");
const readline = require("node:readline");
const tls = require("node:tls");
const amqp = require("./amqp");
const management = require("./management");
const { entities, settings, seen, find, remove, enqueue, expireLocks } = require("./namespace");

const sockets = new Set();
const web = http.createServer(management.serve);
let secure;
let downUntil = 0;

function sort(socket) {
  sockets.add(socket.setNoDelay());
  socket.on("close", () => sockets.delete(socket)).on("error", () => {});
  socket.once("data", (first) => {
    socket.pause().unshift(first);
    if (Date.now() < downUntil) return socket.destroy();
    if (first[0] === 0x16) return secure ? secure.emit("connection", socket) : socket.destroy();
    if (first.toString("latin1", 0, 4) === "AMQP") amqp.accept(socket);
    else web.emit("connection", socket);
    socket.resume();
  });
}

const controls = {
  set: (changes) => Object.assign(settings, changes),
  offerTls(cert, key) {
    secure = tls.createServer({ cert: fs.readFileSync(cert), key: fs.readFileSync(key) }, sort);
  },
  restart(milliseconds) {
    downUntil = Date.now() + milliseconds;
    for (const socket of sockets) socket.destroy();
    expireLocks(() => true);
  },
  // Of the messages whose body holds `text`, or without it of all messages and sessions.
  expireLocks: (text, times) => expireLocks((message) => !text || message?.bare.includes(text), times),
  tamper: (path, fields) => void (fields ? Object.assign(find(path).fields, fields) : remove(find(path))),
  inject: (path, hex) => enqueue(find(path), { bare: Buffer.from(hex, "hex"), decoded: {} }),
  seen: () => seen,
  entities: () =>
    Object.fromEntries(
      [...entities.values()].map(({ path, kind, fields, messages, dead }) => [
        path,
        { kind, fields, dead, messages: messages.map(({ decoded }) => decoded.body?.content?.toString()) },
      ]),
    ),
};

const server = net.createServer(sort).listen(0, "127.0.0.1", () => {
  console.log(server.address().port);
  readline
    .createInterface({ input: process.stdin })
    .on("close", () => process.exit())
    .on("line", (line) => {
      const [name, ...parameters] = JSON.parse(line);
      console.log(JSON.stringify(controls[name](...parameters) ?? null));
    });
});
