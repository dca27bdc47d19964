//! From a JSON Schema to a [`Plan`]. Whatever is not understood becomes [`Node::Any`], which is
//! left to serde.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{ANY, Field, Format, Node, NodeId, Object, Plan, ROOT};
use crate::schema::Note;
use crate::schema::{Scalar, pointer};
use crate::wire::spelling::Name;

type Aliases = &'static [&'static str];

pub(super) fn plan(root: &Value) -> Plan {
    let mut compiler = Compiler {
        root,
        nodes: vec![Node::Any, Node::Any],
        references: HashMap::from([("#", ROOT)]),
    };
    compiler.nodes[ROOT] = compiler.node(root, &[]);
    let nodes = compiler.nodes;
    let any = |test: fn(&Node) -> bool| nodes[ROOT..].iter().any(test);
    Plan {
        may_hold_floats: any(|node| {
            matches!(node, Node::Float { .. } | Node::Any | Node::Custom(_))
        }),
        needs_rewriting: any(|node| match node {
            Node::Text(format) => format.is_temporal(),
            other => matches!(other, Node::Decimal),
        }),
        nodes,
    }
}

struct Compiler<'s> {
    root: &'s Value,
    nodes: Vec<Node>,
    references: HashMap<&'s str, NodeId>,
}

impl<'s> Compiler<'s> {
    fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn add(&mut self, schema: &'s Value, variant_aliases: Aliases) -> NodeId {
        match self.node(schema, variant_aliases) {
            Node::Same(id) => id,
            node => self.push(node),
        }
    }

    fn node(&mut self, schema: &'s Value, variant_aliases: Aliases) -> Node {
        if schema.get("x-custom").is_some() {
            let written = schema.get("x-written");
            return Node::Custom(written.map_or(ANY, |written| self.add(written, &[])));
        }
        let types: Vec<_> = match &schema["type"] {
            Value::String(name) => vec![name.as_str()],
            names => strings(names).collect(),
        };
        match types[..] {
            [] => self.untyped(schema),
            [name] => self.typed(name, schema, variant_aliases),
            [name, "null"] | ["null", name] => {
                let node = self.typed(name, schema, variant_aliases);
                Node::Nullable(self.push(node))
            }
            _ => Node::Any,
        }
    }

    fn untyped(&mut self, schema: &'s Value) -> Node {
        if schema.get("properties").is_some() {
            return Node::Object(self.object(schema, &[]));
        }
        match self.parts(schema)[..] {
            [] => Node::Any,
            [only] => Node::Same(only),
            ref parts => Node::Object(Object {
                parts: parts.to_vec(),
                ..Object::default()
            }),
        }
    }

    fn typed(&mut self, name: &str, schema: &'s Value, variant_aliases: Aliases) -> Node {
        if let Some(entries) = schema["x-enum"].as_array() {
            return enumeration(entries);
        }
        let format = schema["format"].as_str().unwrap_or_default();
        match name {
            "null" => Node::Null,
            "boolean" => Node::Bool,
            "integer" => integer(format),
            "number" if format == "decimal" => Node::Decimal,
            "number" => Node::Float {
                single: format == "float",
            },
            "string" => match (schema["const"].as_str(), schema.get("enum")) {
                (Some(own), _) => Node::Names(vec![Name {
                    own: kept(own),
                    aliases: variant_aliases,
                }]),
                (None, Some(names)) => {
                    Node::Names(strings(names).map(kept).map(Name::plain).collect())
                }
                (None, None) => Node::Text(Format::named(format)),
            },
            "array" => Node::List {
                leading: (items(&schema["prefixItems"]).map(|item| self.add(item, &[]))).collect(),
                rest: schema.get("items").map_or(ANY, |item| self.add(item, &[])),
            },
            "object" => Node::Object(self.object(schema, variant_aliases)),
            _ => Node::Any,
        }
    }

    fn object(&mut self, schema: &'s Value, variant_aliases: Aliases) -> Object {
        let properties = || schema["properties"].as_object().into_iter().flatten();
        let is_tag = |field: &Value| field["const"].is_string();
        // A variant's name is a tag's value if there is a tag, and otherwise the only key.
        let tagged = properties().any(|(_, field)| is_tag(field));
        let fields = properties().map(|(name, field)| Field {
            name: Name {
                own: kept(name),
                aliases: match tagged || variant_aliases.is_empty() {
                    true => aliases(&field["x-aliases"]),
                    false => variant_aliases,
                },
            },
            node: self.add(field, if is_tag(field) { variant_aliases } else { &[] }),
            required: strings(&schema["required"]).any(|required| required == name),
            is_tag: is_tag(field),
            hides_errors: Note::InFlattenedOption.is_on(field) && !Note::Repeated.is_on(field),
        });
        let mut object = Object {
            fields: fields.collect(),
            parts: self.parts(schema),
            ..Object::default()
        };

        let patterns = schema["patternProperties"].as_object();
        let rest = (schema.get("additionalProperties")).or(schema.get("unevaluatedProperties"));
        if let Some((pattern, values)) = patterns.and_then(|all| Map::iter(all).next()) {
            object.values = self.add(values, &[]);
            if matches!(pattern.as_str(), r"^\d+$" | r"^-?\d+$") {
                object.keys = self.push(integer(""));
            }
        } else if rest == Some(&Value::Bool(false)) {
            object.closed = true;
        } else if let Some(values) = rest {
            object.values = self.add(values, &[]);
        }
        let keys = &schema["propertyNames"];
        if keys["format"] == "decimal" {
            object.keys = self.push(Node::Decimal);
        } else if keys["format"] == "boolean" {
            object.keys = self.push(Node::Bool);
        } else if let Some(entries) = keys["x-enum"].as_array() {
            object.keys = self.push(enumeration(entries));
        }
        object
    }

    /// The other schemas that the same value must also fit.
    fn parts(&mut self, schema: &'s Value) -> Vec<NodeId> {
        let mut parts = Vec::new();
        parts.extend(schema["$ref"].as_str().map(|target| self.reference(target)));
        parts.extend(items(&schema["allOf"]).map(|part| self.add(part, &[])));
        for keyword in ["oneOf", "anyOf"] {
            if let Some(branches) = schema[keyword].as_array() {
                let union = self.union(branches);
                parts.push(self.push(union));
            }
        }
        parts
    }

    fn union(&mut self, schemas: &'s [Value]) -> Node {
        if let [some, none] = schemas
            && none["type"] == "null"
        {
            return Node::Nullable(self.add(some, &[]));
        }
        let (mut branches, mut other) = (Vec::new(), None);
        for schema in schemas {
            let branch = self.add(schema, aliases(&schema["x-aliases"]));
            branches.push(branch);
            if schema["x-other"] == true {
                other = Some(branch);
            }
        }
        Node::Union { branches, other }
    }

    fn reference(&mut self, target: &'s str) -> NodeId {
        if let Some(&id) = self.references.get(target) {
            return id;
        }
        let id = self.push(Node::Any);
        self.references.insert(target, id);
        if let Some(schema) = pointer(target).and_then(|at| self.root.pointer(&at)) {
            self.nodes[id] = self.node(schema, &[]);
        }
        id
    }
}

fn integer(format: &str) -> Node {
    let known = Scalar::from_schema("integer", Some(format)).and_then(Scalar::range);
    let (min, max) = known.unwrap_or((i128::MIN, i128::MAX.unsigned_abs()));
    Node::Integer { min, max }
}

fn enumeration(entries: &[Value]) -> Node {
    let value = |entry: &Value| {
        let name = Name {
            own: kept(entry["name"].as_str()?),
            aliases: aliases(&entry["aliases"]),
        };
        Some((name, entry["number"].as_number()?.as_i128()?))
    };
    Node::Enumeration {
        values: entries.iter().filter_map(value).collect(),
        open: entries.iter().any(|entry| entry["other"] == true),
    }
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn strings(array: &Value) -> impl Iterator<Item = &str> {
    items(array).filter_map(Value::as_str)
}

/// Names live as long as their plan, and serde can then borrow them.
fn kept(text: &str) -> &'static str {
    text.to_owned().leak()
}

fn aliases(array: &Value) -> Aliases {
    strings(array).map(kept).collect::<Vec<_>>().leak()
}
