//! How a contract's URN and topic are told to a program, and to its bus.

use super::File;
use crate::commands::codegen::model::{Identity, Kind};
use crate::commands::codegen::spelling::{literal, literals};
use crate::contracts::URN_PREFIX;

impl File<'_> {
    /// Each bus's attributes, where it would derive another URN or topic from the type's name.
    pub(super) fn overrides(&self, identity: &Identity) -> String {
        let own = self.scope.own;
        let (namespace, name) = (&own.namespace, &own.name);
        let nested = |separator| format!("{namespace}:{}", own.steps().join(separator));
        let mass_transit = urn_attribute("MassTransit", identity, &nested("+"))
            + &topic_attribute("MassTransit", identity, &nested("-"));

        // MyServiceBus leaves out the outer types.
        let plain = format!("{namespace}:{name}");
        let mut topic = topic_attribute("MyServiceBus", identity, &plain);
        if !topic.is_empty()
            && matches!(
                self.model.declarations[self.id].kind,
                Kind::Interface { .. }
            )
        {
            topic = format!(
                "#warning MyServiceBus takes no [EntityName] on an interface. Configure it with {name}.MessageTopic.\n"
            );
        }
        let my_service_bus = urn_attribute("MyServiceBus", identity, &plain) + &topic;

        let blocks = [
            ("MASSTRANSIT", mass_transit),
            ("MYSERVICEBUS", my_service_bus),
        ];
        let blocks: String = (blocks.iter())
            .filter(|(_, attributes)| !attributes.is_empty())
            .map(|(symbol, attributes)| format!("#if {symbol}\n{attributes}#endif\n"))
            .collect();
        if blocks.is_empty() {
            return blocks;
        }
        format!(
            "{blocks}#if !MASSTRANSIT && !MYSERVICEBUS && !NO_MASSTRANSIT\n\
             #warning {name} has a URN or topic of its own. Define MASSTRANSIT or MYSERVICEBUS to tell that bus, or NO_MASSTRANSIT if you use neither.\n\
             #endif\n"
        )
    }
}

fn urn_attribute(bus: &str, identity: &Identity, derived: &str) -> String {
    let urn = &identity.urns[0];
    match urn.strip_prefix(URN_PREFIX) {
        Some(rest) if rest == derived => String::new(),
        Some(rest) => format!("[global::{bus}.MessageUrn({})]\n", literal(rest)),
        None => format!(
            "[global::{bus}.MessageUrn({}, useDefaultPrefix: false)]\n",
            literal(urn)
        ),
    }
}

fn topic_attribute(bus: &str, identity: &Identity, derived: &str) -> String {
    let topic = identity.topic.as_ref().filter(|topic| *topic != derived);
    topic.map_or_else(String::new, |topic| {
        format!("[global::{bus}.EntityName({})]\n", literal(topic))
    })
}

pub(super) fn constants(identity: &Identity) -> String {
    let topic = identity
        .topic
        .as_ref()
        .map(|topic| format!("public const string MessageTopic = {};\n", literal(topic)));
    format!(
        "public const string MessageUrn = {};\n{}public static readonly string[] MessageTypes = {{ {} }};\n",
        literal(&identity.urns[0]),
        topic.unwrap_or_default(),
        literals(&identity.urns)
    )
}
