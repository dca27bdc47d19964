use super::{Index, Rule, Severity, Violation};
use crate::catalog::Schema;
use crate::schema::{Mode, Presence, Scalar, Shape, Tagging, Type};

pub(super) static RULE: Rule = Rule {
    id: "invalid-session-key",
    severity: Severity::Error,
    summary: "A session key is not a single string, integer or boolean on the wire.",
    explanation:
        "\
The key is read from the body and compared as text. A list, an object or a floating-point number has
no one spelling, and a skipped field has none, so the messages would not be kept in order.

Put `#[session_key]` on an id: a string, an integer, a UUID, a field-less enum or a newtype of one.",
    check: Some(check),
};

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    for entry in &index.catalog.messages {
        let Some(key) = &entry.session_key else {
            continue;
        };
        if let Some(problem) = problem(&entry.schema, key) {
            let message = format!("the session key `{key}` of `{}` {problem}", entry.name);
            found.push(
                RULE.violation(&entry.urn, message)
                    .sites([entry.site()])
                    .why("no key could be read from its body, so its messages would not be kept in order")
                    .fix("put `#[session_key]` on a field that is written as a string or an integer"),
            );
        }
    }
}

fn problem(schema: &Schema, key: &str) -> Option<&'static str> {
    let plain_type = schema.written["properties"][key]["type"].as_str();
    if schema.written.is_null() || matches!(plain_type, Some("string" | "integer")) {
        return None;
    }
    let shape = Shape::of(schema);
    let Type::Struct(body) = shape.resolve(&shape.root, Mode::Written)? else {
        return None;
    };
    let mut written = body
        .fields
        .iter()
        .filter(|each| each.written != Presence::Never);
    let Some(field) = written.find(|each| each.name == key) else {
        return Some("is never written");
    };
    let mut ty = &field.ty;
    // Bounded, because a named type can be an option of itself.
    for _ in 0..16 {
        ty = match shape.resolve(ty, Mode::Written)? {
            Type::Option(inner) | Type::Limited { of: inner, .. } => inner,
            Type::List(_) | Type::Set(_) | Type::Array { .. } | Type::Tuple(_) => {
                return Some("is a list");
            }
            Type::Map { .. } | Type::Struct(_) => return Some("is an object"),
            Type::Scalar(Scalar::F32 | Scalar::F64) => return Some("is a floating-point number"),
            Type::Enum(choice) => {
                let is_object = match choice.tagging {
                    Tagging::Tag(_) => true,
                    Tagging::External => choice
                        .variants
                        .iter()
                        .any(|each| each.data.is_some() && !each.untagged),
                    _ => false,
                };
                return is_object.then_some("is an enum with data");
            }
            _ => return None,
        };
    }
    None
}
