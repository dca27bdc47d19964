// Microsoft's JavaScript SDK on the double: `node sdk.js CONNECTION_STRING RULE_NAME`. What it can do there is
// how Service Bus speaks, whatever Nimbus believes.
const assert = require("node:assert/strict");
const { ServiceBusAdministrationClient, ServiceBusClient } = require("@azure/service-bus");

async function provision(admin) {
  assert.equal((await admin.getNamespaceProperties()).messagingSku, "Standard");
  await admin.createQueue("plain", { lockDuration: "PT20S" });
  await admin.createQueue("ordered", { requiresSession: true });
  await assert.rejects(admin.createQueue("plain"), { statusCode: 409 });
  await assert.rejects(admin.createQueue("x".repeat(261)), { statusCode: 400 });
  assert.equal((await admin.getQueue("PLAIN")).lockDuration, "PT20S");
  assert.equal(await admin.queueExists("absent"), false);
  await admin.createTopic("Shop/News", { supportOrdering: true });
  for (const queue of ["plain", "ordered"]) {
    const defaultRuleOptions = { name: "nothing", filter: { sqlExpression: "1=0" } };
    await admin.createSubscription("Shop/News", queue, { forwardTo: queue, defaultRuleOptions });
    for (const name of ["a", "b"]) {
      await admin.createRule("Shop/News", queue, name, { applicationProperties: { [name]: "1" } });
    }
  }
  const rule = await admin.getRule("Shop/News", "plain", "a");
  assert.deepEqual(rule.filter.applicationProperties, { a: "1" });
}

async function exchange(client, admin) {
  const sender = client.createSender("Shop/News");
  await sender.sendMessages([
    { body: "unmatched", sessionId: "s" },
    { body: "twice matched", sessionId: "s", applicationProperties: { a: "1", b: "1" } },
  ]);
  await sender.sendMessages({ body: "no session", applicationProperties: { a: "1" } });
  await assert.rejects(sender.sendMessages({ body: Buffer.alloc(300_000) }), { code: "MessageSizeExceeded" });

  const plain = client.createReceiver("plain", { maxAutoLockRenewalDurationInMs: 0 });
  const [first] = await plain.receiveMessages(1);
  const [second] = await plain.receiveMessages(1);
  assert.deepEqual([first.body, second.body], ["twice matched", "no session"]);
  assert.ok((await plain.renewMessageLock(first)) > new Date());
  await plain.completeMessage(second);
  await assert.rejects(plain.renewMessageLock(second), { code: "MessageLockLost" });
  await plain.abandonMessage(first);
  const [again] = await plain.receiveMessages(1);
  assert.deepEqual([again.body, again.deliveryCount], ["twice matched", 1]);
  await plain.completeMessage(again);

  const ordered = await client.acceptSession("ordered", "s");
  await assert.rejects(client.acceptSession("ordered", "s"), { code: "SessionCannotBeLocked" });
  assert.ok((await ordered.renewSessionLock()) > new Date());
  const [only] = await ordered.receiveMessages(1);
  await ordered.completeMessage(only);
  assert.equal((await admin.getSubscriptionRuntimeProperties("Shop/News", "ordered")).deadLetterMessageCount, 1);
}

// What Nimbus makes for a keyed endpoint `ledger` that consumes `Suite:Book`, for comparison.
async function mirror(admin) {
  const maxDeliveryCount = 2 ** 31 - 1;
  const defaultRuleOptions = { name: "nothing", filter: { sqlExpression: "1=0" } };
  await admin.createQueue("ledger", { lockDuration: "PT5S", requiresSession: true, maxDeliveryCount });
  await admin.createTopic("nimbus.bus", { userMetadata: "nimbus.topology=1", supportOrdering: true });
  await admin.createSubscription("nimbus.bus", "ledger", { forwardTo: "ledger", defaultRuleOptions });
  await admin.createRule("nimbus.bus", "ledger", process.argv[3], { applicationProperties: { "Nimbus:Suite:Book": "1" } });
}

async function main(connectionString) {
  const admin = new ServiceBusAdministrationClient(connectionString);
  const client = new ServiceBusClient(connectionString, { retryOptions: { maxRetries: 0 } });
  try {
    await provision(admin);
    await exchange(client, admin);
    await mirror(admin);
    console.log("done");
  } finally {
    await client.close();
  }
}

main(process.argv[2]);
