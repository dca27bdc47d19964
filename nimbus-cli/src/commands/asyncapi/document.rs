//! The catalog in AsyncAPI's terms.

use std::collections::{BTreeMap, HashMap};

use nimbus_core::catalog::{Catalog, Kind, MessageEntry, Schema};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    ids::Ids,
    schemas::Schemas,
    services::{Service, Services},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document {
    asyncapi: &'static str,
    info: Info,
    default_content_type: &'static str,
    channels: BTreeMap<String, Value>,
    operations: BTreeMap<String, Value>,
    components: Components,
}

#[derive(Serialize)]
pub(super) struct Info {
    pub(super) title: String,
    pub(super) version: String,
}

#[derive(Serialize)]
struct Components {
    messages: BTreeMap<String, Value>,
    schemas: BTreeMap<String, Value>,
}

impl Document {
    /// Describes `services`, with their own messages or with all of the catalog's.
    pub(super) fn new(
        catalog: &Catalog,
        services: &Services<'_>,
        all_messages: bool,
        info: Info,
    ) -> Self {
        let is_used = |urn: &str| {
            services
                .values()
                .any(|each| each.sends.contains(urn) || each.receives.contains(urn))
        };
        let mut entries = BTreeMap::new();
        for entry in catalog
            .messages
            .iter()
            .filter(|entry| all_messages || is_used(&entry.urn))
        {
            entries.entry(entry.urn.as_str()).or_insert(entry);
        }

        let mut builder = Builder::default();
        builder.envelope = builder
            .schemas
            .add_plain("MassTransit.Envelope", envelope());
        for entry in entries.values() {
            builder.contract(entry);
        }
        for entry in entries.values() {
            builder.reply(entry);
        }
        for (name, service) in services {
            for (action, urns) in [("send", &service.sends), ("receive", &service.receives)] {
                for entry in urns.iter().filter_map(|urn| entries.get(urn)) {
                    builder.operation(name, service, action, entry);
                }
            }
        }
        Self {
            asyncapi: "3.0.0",
            info,
            default_content_type: "application/vnd.masstransit+json",
            channels: builder.channels,
            operations: builder.operations,
            components: Components {
                messages: builder.messages,
                schemas: builder.schemas.by_id,
            },
        }
    }
}

#[derive(Default)]
struct Builder {
    channels: BTreeMap<String, Value>,
    operations: BTreeMap<String, Value>,
    messages: BTreeMap<String, Value>,
    schemas: Schemas,
    envelope: Value,
    /// One set for all three maps: a contract's channel has its message's key.
    ids: Ids,
    /// By URN, the key of a message.
    message_ids: HashMap<String, String>,
    /// By its command's URN, the keys of the replies' channel and of their messages.
    replies: HashMap<String, (String, Vec<String>)>,
}

impl Builder {
    fn contract(&mut self, entry: &MessageEntry) {
        let (id, message) = self.message(
            &entry.urn,
            &entry.name,
            &entry.schema,
            &entry.kind.to_string(),
        );
        set_text(message, "description", &entry.description);
        set_text(
            message,
            "x-nimbus-session-key",
            entry.session_key.as_deref().unwrap_or_default(),
        );
        if !entry.bases.is_empty() {
            message["x-nimbus-implements"] = json!(entry.bases);
        }
        if entry.reply.is_some() {
            message["correlationId"] = request_id();
        }

        // In an address, braces would be parameters, and `?` and `#` are not allowed.
        let address = Some(&entry.topic).filter(|topic| !topic.contains(['{', '}', '?', '#']));
        let summary = match entry.kind {
            Kind::Command => "A command: exactly one endpoint consumes it.",
            Kind::Event => "An event: any number of endpoints consume it.",
        };
        let exchange =
            json!({ "name": entry.topic, "type": "fanout", "durable": true, "autoDelete": false });
        let channel = json!({
            "address": address,
            "title": entry.name,
            "summary": summary,
            "messages": { &id: link(&["components", "messages", &id]) },
            "bindings": { "amqp": { "is": "routingKey", "exchange": exchange, "bindingVersion": "0.3.0" } },
        });
        self.channels.insert(id, channel);
    }

    fn reply(&mut self, command: &MessageEntry) {
        let mut ids = Vec::new();
        for reply in command.replies() {
            let (id, message) = self.message(&reply.urn, &reply.name, &reply.schema, "reply");
            let description = reply.schema.written["description"].as_str();
            set_text(message, "description", description.unwrap_or_default());
            message["correlationId"] = request_id();
            ids.push(id);
        }
        if ids.is_empty() {
            return;
        }
        let messages = (ids.iter()).map(|id| (id, link(&["components", "messages", id])));
        let channel_id = self
            .ids
            .fresh(&format!("{}.reply", self.message_ids[&command.urn]));
        let channel = json!({
            "address": null,
            "title": format!("Replies to {}", command.name),
            "summary": "Each request names the address for its reply.",
            "messages": Value::from_iter(messages),
        });
        self.channels.insert(channel_id.clone(), channel);
        self.replies.insert(command.urn.clone(), (channel_id, ids));
    }

    /// The message with this URN, which is added if it is new. An event can also be a reply.
    fn message(
        &mut self,
        urn: &str,
        name: &str,
        schema: &Schema,
        kind: &str,
    ) -> (String, &mut Value) {
        let known = self.message_ids.entry(urn.to_owned());
        let id = known
            .or_insert_with(|| self.ids.fresh(urn.trim_start_matches("urn:message:")))
            .clone();
        let message = self.messages.entry(id.clone()).or_insert_with(|| {
            let own = json!({
                "type": "object",
                "properties": {
                    "messageType": { "type": "array", "contains": { "const": urn } },
                    "message": self.schemas.add(&id, name, schema),
                },
            });
            json!({
                "name": name,
                "title": name,
                "tags": [{ "name": kind }],
                "x-nimbus-kind": kind,
                "x-nimbus-urn": urn,
                "payload": { "allOf": [self.envelope, own] },
            })
        });
        (id, message)
    }

    fn operation(
        &mut self,
        endpoint: &str,
        service: &Service<'_>,
        action: &str,
        entry: &MessageEntry,
    ) {
        let id = &self.message_ids[&entry.urn];
        let verb = match (action, entry.kind) {
            ("send", Kind::Command) => "sends",
            ("send", Kind::Event) => "publishes",
            _ => "consumes",
        };
        let mut tag = json!({ "name": endpoint });
        set_text(&mut tag, "description", service.description);
        let mut operation = json!({
            "action": action,
            "summary": format!("{endpoint} {verb} the {} {}.", entry.kind, entry.name),
            "tags": [tag],
            "channel": link(&["channels", id]),
            "messages": [link(&["channels", id, "messages", id])],
        });
        if let Some((channel, ids)) = self.replies.get(&entry.urn) {
            let messages = (ids.iter()).map(|id| link(&["channels", channel, "messages", id]));
            operation["reply"] = json!({
                "address": { "location": "$message.payload#/responseAddress" },
                "channel": link(&["channels", channel]),
                "messages": Value::from_iter(messages),
            });
        }
        self.operations.insert(
            self.ids.fresh(&format!("{endpoint}.{action}.{id}")),
            operation,
        );
    }
}

fn link(keys: &[&str]) -> Value {
    json!({ "$ref": format!("#/{}", keys.join("/")) })
}

fn set_text(object: &mut Value, key: &str, text: &str) {
    if !text.is_empty() {
        object[key] = text.into();
    }
}

fn request_id() -> Value {
    json!({ "location": "$message.payload#/requestId" })
}

fn envelope() -> Value {
    let optional = |format: &str| json!({ "type": ["string", "null"], "format": format });
    let (id, address, time) = (optional("uuid"), optional("uri"), optional("date-time"));
    json!({
        "title": "Envelope",
        "description": "MassTransit's JSON envelope. The body is under `message`.",
        "type": "object",
        "required": ["messageType", "message"],
        "properties": {
            "messageId": id, "requestId": id, "correlationId": id, "conversationId": id, "initiatorId": id,
            "sourceAddress": address, "destinationAddress": address,
            "responseAddress": address, "faultAddress": address,
            "sentTime": time, "expirationTime": time,
            "messageType": {
                "description": "The URN of the message, and of each base contract.",
                "type": "array",
                "items": { "type": "string" },
            },
            "headers": { "type": ["object", "null"] },
            "host": { "type": ["object", "null"] },
        },
    })
}
