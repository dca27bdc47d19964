//! The XML of the management API.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use roxmltree::{Document, Node};

use crate::names::{self, MARKED, MARKER_PREFIX, TOPIC_PROPERTY};

/// A lost lock raises the count of every message that waited, so no count may dead-letter one.
const DELIVERIES: &str = "2147483647";

/// What a rule lets through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Filter {
    /// The messages of a contract, and of those that implement it.
    Topic(String),
    /// One command, which its owner gets anyway. It tells a service that does not know the command
    /// which bases lead to it.
    Lineage {
        command: String,
        bases: BTreeSet<String>,
    },
    Nothing,
    Everything,
    /// Somebody else's, which Nimbus cannot judge.
    Other,
}

/// An entity to be written. Service Bus silently ignores an element that is out of order.
pub(crate) struct Description {
    kind: &'static str,
    /// Each with its content as XML.
    elements: Vec<(&'static str, String)>,
}

/// An entity that was read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entity {
    pub(crate) name: String,
    /// `Queue`, `Topic`, `Subscription` or `Rule`.
    pub(crate) kind: String,
    /// The text of each innermost element.
    values: BTreeMap<String, String>,
    /// What a correlation filter asks of a message's own properties.
    pairs: Vec<(String, String)>,
    /// Whether its filter asks for anything else.
    has_other_conditions: bool,
}

impl Description {
    pub(crate) fn queue(lock: Duration, sessions: bool) -> Self {
        let elements = vec![
            ("LockDuration", format!("PT{}S", lock.as_secs())),
            ("RequiresSession", sessions.to_string()),
            ("MaxDeliveryCount", DELIVERIES.to_owned()),
        ];
        Self {
            kind: "Queue",
            elements,
        }
    }

    pub(crate) fn reply_queue(lock: Duration) -> Self {
        let mut queue = Self::queue(lock, false);
        queue.elements.push(("AutoDeleteOnIdle", "PT5M".to_owned()));
        queue
    }

    pub(crate) fn bus() -> Self {
        let elements = vec![
            ("UserMetadata", names::VERSION.to_owned()),
            ("SupportOrdering", "true".to_owned()),
        ];
        Self {
            kind: "Topic",
            elements,
        }
    }

    pub(crate) fn command_topic() -> Self {
        Self {
            kind: "Topic",
            elements: Vec::new(),
        }
    }

    /// Without a first rule of its own, a new subscription would take everything.
    pub(crate) fn subscription(forward_to: &str, metadata: Option<&str>) -> Self {
        let first_rule = Self::rule("nothing", &Filter::Nothing).content();
        let mut elements = vec![
            ("DefaultRuleDescription", first_rule),
            ("ForwardTo", escape(forward_to)),
        ];
        elements.extend(metadata.map(|text| ("UserMetadata", escape(text))));
        Self {
            kind: "Subscription",
            elements,
        }
    }

    /// An update has no first rule.
    pub(crate) fn for_update(mut self) -> Self {
        self.elements
            .retain(|(name, _)| *name != "DefaultRuleDescription");
        self
    }

    pub(crate) fn rule(name: &str, filter: &Filter) -> Self {
        let marker = |topic| pair(&format!("{MARKER_PREFIX}{topic}"), MARKED);
        let pairs = match filter {
            Filter::Topic(topic) => Some(marker(topic)),
            Filter::Lineage { command, bases } => {
                Some(pair(TOPIC_PROPERTY, command) + &String::from_iter(bases.iter().map(marker)))
            }
            _ => None,
        };
        let filter = match pairs {
            Some(pairs) => (
                r#"Filter i:type="CorrelationFilter""#,
                element("Properties", &pairs),
            ),
            None => (
                r#"Filter i:type="SqlFilter""#,
                element("SqlExpression", "1=0"),
            ),
        };
        let action = (r#"Action i:type="EmptyRuleAction""#, String::new());
        Self {
            kind: "Rule",
            elements: vec![filter, action, ("Name", escape(name))],
        }
    }

    pub(super) fn forwards(&self) -> bool {
        self.elements.iter().any(|(name, _)| *name == "ForwardTo")
    }

    fn content(&self) -> String {
        self.elements
            .iter()
            .map(|(tag, content)| element(tag, content))
            .collect()
    }

    pub(super) fn to_xml(&self) -> String {
        let tag = format!(
            r#"{}Description xmlns="http://schemas.microsoft.com/netservices/2010/10/servicebus/connect" xmlns:i="http://www.w3.org/2001/XMLSchema-instance""#,
            self.kind
        );
        let content = element(
            r#"content type="application/xml""#,
            &element(&tag, &self.content()),
        );
        element(r#"entry xmlns="http://www.w3.org/2005/Atom""#, &content)
    }
}

/// `tag` may have attributes after its name.
fn element(tag: &str, content: &str) -> String {
    let name = tag.split(' ').next().unwrap_or_default();
    format!("<{tag}>{content}</{name}>")
}

fn pair(key: &str, value: &str) -> String {
    let text = r#"Value i:type="d6p1:string" xmlns:d6p1="http://www.w3.org/2001/XMLSchema""#;
    let content = element("Key", &escape(key)) + &element(text, &escape(value));
    element("KeyValueOfstringanyType", &content)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|it| it.has_tag_name(name))
}

fn text_of(node: Node<'_, '_>, name: &str) -> String {
    child(node, name)
        .and_then(|it| it.text())
        .unwrap_or_default()
        .to_owned()
}

/// The entity of an entry, or those of a feed.
pub(super) fn entities(xml: &str) -> Result<Vec<Entity>, String> {
    if xml.is_empty() {
        return Ok(Vec::new());
    }
    let document = Document::parse(xml).map_err(|error| error.to_string())?;
    let root = document.root_element().tag_name().name();
    if root != "entry" && root != "feed" {
        return Err(format!("it answers with `<{root}>`"));
    }
    let entries = document.descendants().filter(|it| it.has_tag_name("entry"));
    Ok(entries.filter_map(Entity::read).collect())
}

/// What an error's body says.
pub(super) fn detail(xml: &str) -> String {
    let document = Document::parse(xml);
    document
        .map(|it| text_of(it.root_element(), "Detail"))
        .unwrap_or_default()
}

impl Entity {
    fn read(entry: Node<'_, '_>) -> Option<Self> {
        let description = child(entry, "content")?.first_element_child()?;
        let mut entity = Self {
            name: text_of(entry, "title"),
            kind: description.tag_name().name().replace("Description", ""),
            ..Self::default()
        };
        for node in description.descendants().filter(Node::is_element) {
            let name = node.tag_name().name();
            if name == "KeyValueOfstringanyType" {
                entity
                    .pairs
                    .push((text_of(node, "Key"), text_of(node, "Value")));
            } else if let Some(text) = node.text().filter(|_| node.first_element_child().is_none())
            {
                entity
                    .values
                    .insert(name.to_owned(), text.trim().to_owned());
                entity.has_other_conditions |=
                    node.parent().is_some_and(|it| it.has_tag_name("Filter"));
            }
        }
        Some(entity)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub(crate) fn count(&self, name: &str) -> u64 {
        self.get(name).and_then(|it| it.parse().ok()).unwrap_or(0)
    }

    pub(crate) fn filter(&self) -> Filter {
        match self
            .get("SqlExpression")
            .map(|it| it.replace(' ', ""))
            .as_deref()
        {
            Some("1=0") => return Filter::Nothing,
            Some("1=1") => return Filter::Everything,
            _ if self.has_other_conditions => return Filter::Other,
            _ => {}
        }
        let (mut command, mut bases) = (None, BTreeSet::new());
        for (key, value) in &self.pairs {
            match key.strip_prefix(MARKER_PREFIX) {
                Some(topic) if value == MARKED => drop(bases.insert(topic.to_owned())),
                None if key == TOPIC_PROPERTY => command = Some(value.clone()),
                _ => return Filter::Other,
            }
        }
        match (command, bases.first()) {
            (Some(command), _) => Filter::Lineage { command, bases },
            (None, Some(topic)) if bases.len() == 1 => Filter::Topic(topic.clone()),
            _ => Filter::Other,
        }
    }
}

impl Filter {
    /// Whether it is known to let a message of this contract through.
    pub(crate) fn takes(&self, name: &str, its_bases: &[String]) -> bool {
        // The names of properties ignore case.
        let is_marked = |topic: &String| {
            let mut identities = its_bases.iter().map(String::as_str).chain([name]);
            identities.any(|it| it.eq_ignore_ascii_case(topic))
        };
        match self {
            Self::Topic(topic) => is_marked(topic),
            Self::Lineage { command, bases } => command == name && bases.iter().all(is_marked),
            Self::Everything => true,
            Self::Nothing | Self::Other => false,
        }
    }
}

/// The names of rules are made from this text, so it is part of the topology's version.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(topic) => f.write_str(topic),
            Self::Lineage { command, bases } => {
                let bases = Vec::from_iter(bases.iter().map(String::as_str));
                write!(f, "{command} (as {})", bases.join(", "))
            }
            Self::Nothing => f.write_str("nothing"),
            Self::Everything => f.write_str("everything"),
            Self::Other => f.write_str("something else"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_read_as_it_was_written_whatever_its_contract_is_called() {
        let odd = "A:B<C>&amp;\"é\"".to_owned();
        let lineage = Filter::Lineage {
            command: odd.clone(),
            bases: [odd.clone(), "D".into()].into(),
        };
        for filter in [Filter::Topic(odd), lineage, Filter::Nothing] {
            let xml = Description::rule("r", &filter).to_xml();
            assert_eq!(entities(&xml).unwrap()[0].filter(), filter);
        }
    }

    #[test]
    fn another_servers_page_is_not_taken_for_an_empty_namespace() {
        for page in ["<html><body/></html>", "{}"] {
            assert!(entities(page).is_err(), "{page}");
        }
    }
}
