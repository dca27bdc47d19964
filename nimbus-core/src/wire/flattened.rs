//! Keeps in a schema what schemars loses when it merges a flattened field into its struct.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value};

use crate::schema::Note;

/// Starts each keyword that lists the keys of one part of an object. The attributes write one for a
/// struct's own fields. Merging keeps keywords that differ, and only the last of two equal fields.
const KEYS_OF: &str = "x-keys-of-";

/// Stands for the type of the flattened field at `POSITION`, in its struct's schema.
#[derive(Debug)]
pub struct Flattened<T, const POSITION: usize, const IS_OPTION: bool>(PhantomData<T>);

#[derive(JsonSchema)]
struct Alone<T> {
    #[schemars(flatten)]
    _part: T,
}

impl<T: JsonSchema, const POSITION: usize, const IS_OPTION: bool> JsonSchema
    for Flattened<T, POSITION, IS_OPTION>
{
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        T::schema_id()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Alone::<T>::json_schema(generator);
        note_part(schema.ensure_object(), POSITION, IS_OPTION);
        schema
    }
}

fn note_part(part: &mut Map<String, Value>, position: usize, is_option: bool) {
    note_repeats(part);
    let Some(Value::Object(fields)) = part.get_mut("properties") else {
        return;
    };
    for field in fields.values_mut() {
        Note::Buffered.put_on(field);
        if is_option {
            Note::InFlattenedOption.put_on(field);
        }
    }
    let keys = fields.keys().cloned().collect();
    part.insert(format!("{KEYS_OF}{position}"), keys);
}

/// Notes each key that two parts of an object have, and takes the lists of keys out.
pub(super) fn note_repeats(object: &mut Map<String, Value>) {
    let mut listed = Vec::new();
    object.retain(|keyword, keys| {
        let is_list = keyword.starts_with(KEYS_OF);
        listed.extend(
            keys.as_array()
                .filter(|_| is_list)
                .into_iter()
                .flatten()
                .cloned(),
        );
        !is_list
    });
    // That is all there is to go by in a type without a Nimbus attribute.
    let required = object.get("required").and_then(Value::as_array);
    let mut repeated: Vec<_> = repeats(&listed).collect();
    repeated.extend(required.into_iter().flat_map(|keys| repeats(keys)));
    for key in repeated {
        if let Some(field) = object
            .get_mut("properties")
            .and_then(|all| all.get_mut(&key))
        {
            Note::Repeated.put_on(field);
        }
    }
}

fn repeats(keys: &[Value]) -> impl Iterator<Item = String> {
    let later = (keys.iter().enumerate()).filter(|(position, key)| keys[..*position].contains(key));
    later.filter_map(|(_, key)| Some(key.as_str()?.to_owned()))
}
