//! Constructors for a catalog that does not come from attributes. Every field is public, so
//! what has no method here is set by assignment.

use super::{
    Catalog, ConsumerEntry, EndpointEntry, HostEntry, Kind, Location, MessageEntry, ProgramEntry,
    ReplyEntry, Schema,
};

impl Catalog {
    /// An empty catalog.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a command or an event.
    #[must_use]
    pub fn with_message(mut self, message: MessageEntry) -> Self {
        self.messages.push(message);
        self
    }

    /// Adds an endpoint.
    #[must_use]
    pub fn with_endpoint(mut self, endpoint: EndpointEntry) -> Self {
        self.endpoints.push(endpoint);
        self
    }

    /// Adds a handler.
    #[must_use]
    pub fn with_consumer(mut self, consumer: ConsumerEntry) -> Self {
        self.consumers.push(consumer);
        self
    }

    /// Adds a program.
    #[must_use]
    pub fn with_program(mut self, program: ProgramEntry) -> Self {
        self.programs.push(program);
        self
    }
}

impl MessageEntry {
    /// A command with the usual URN and topic, and no schema.
    pub fn command(namespace: &str, name: &str) -> Self {
        Self {
            kind: Kind::Command,
            ..Self::event(namespace, name)
        }
    }

    /// An event with the usual URN and topic, and no schema.
    pub fn event(namespace: &str, name: &str) -> Self {
        Self {
            kind: Kind::Event,
            name: name.to_owned(),
            urn: urn(namespace, name),
            topic: format!("{namespace}:{name}"),
            rust_type: name.to_owned(),
            ..Self::default()
        }
    }

    /// Adds a direct base contract.
    #[must_use]
    pub fn implementing(mut self, base: &MessageEntry) -> Self {
        self.bases.push(base.urn.clone());
        self
    }

    /// Sets the body's shape.
    #[must_use]
    pub fn with_schema(self, schema: Schema) -> Self {
        Self { schema, ..self }
    }

    /// Sets what the handler answers with.
    #[must_use]
    pub fn with_reply(self, reply: ReplyEntry) -> Self {
        Self {
            reply: Some(reply),
            ..self
        }
    }

    /// Sets where it is declared.
    #[must_use]
    pub fn at(self, location: Location) -> Self {
        Self { location, ..self }
    }
}

impl ReplyEntry {
    /// A reply with the usual URN.
    pub fn new(namespace: &str, name: &str, schema: Schema) -> Self {
        Self {
            name: name.to_owned(),
            urn: urn(namespace, name),
            schema,
        }
    }
}

impl EndpointEntry {
    /// An endpoint whose handlers are in the catalog.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// A declaration of a service that is written elsewhere.
    pub fn external(name: impl Into<String>) -> Self {
        Self {
            external: true,
            ..Self::new(name)
        }
    }

    /// Adds a message that an external endpoint consumes.
    #[must_use]
    pub fn consuming(mut self, message: &MessageEntry) -> Self {
        self.consumes.push(message.urn.clone());
        self
    }

    /// Adds a message that it sends outside handlers.
    #[must_use]
    pub fn producing(mut self, message: &MessageEntry) -> Self {
        self.produces.push(message.urn.clone());
        self
    }

    /// Sets where it is declared.
    #[must_use]
    pub fn at(self, location: Location) -> Self {
        Self { location, ..self }
    }
}

impl ConsumerEntry {
    /// A handler in an endpoint.
    pub fn new(function: impl Into<String>, endpoint: impl Into<String>) -> Self {
        Self {
            function: function.into(),
            endpoint: Some(endpoint.into()),
            ..Self::default()
        }
    }

    /// Adds a message that it consumes.
    #[must_use]
    pub fn consuming(mut self, message: &MessageEntry) -> Self {
        self.consumes.push(message.urn.clone());
        self
    }

    /// Adds a message that it sends or publishes.
    #[must_use]
    pub fn producing(mut self, message: &MessageEntry) -> Self {
        self.produces.push(message.urn.clone());
        self
    }

    /// Sets where it is declared.
    #[must_use]
    pub fn at(self, location: Location) -> Self {
        Self { location, ..self }
    }
}

impl ProgramEntry {
    /// A program that hosts nothing.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// Adds an endpoint that it runs.
    #[must_use]
    pub fn hosting(mut self, host: HostEntry) -> Self {
        self.hosts.push(host);
        self
    }

    /// Sets where it is declared.
    #[must_use]
    pub fn at(self, location: Location) -> Self {
        Self { location, ..self }
    }
}

impl HostEntry {
    /// An endpoint, with the handlers that it has in `linked`.
    pub fn linking(endpoint: &str, linked: &Catalog) -> Self {
        let handlers = linked.consumers.iter();
        let handlers = handlers.filter(|each| each.endpoint.as_deref() == Some(endpoint));
        Self {
            endpoint: endpoint.to_owned(),
            shared: false,
            handlers: handlers
                .map(|each| (each.function.clone(), each.location.clone()))
                .collect(),
        }
    }
}

fn urn(namespace: &str, name: &str) -> String {
    format!("urn:message:{namespace}:{name}")
}
