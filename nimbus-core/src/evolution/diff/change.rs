//! The kinds of change, each with a stable id and advice.

use serde::{Serialize, Serializer};

macro_rules! changes {
    ($($name:ident = $id:literal, $advice:literal;)*) => {
        /// A kind of change. Whether it breaks anyone depends on the case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Change {
            $(#[doc = concat!("`", $id, "`")] $name,)*
        }

        impl Change {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// Its stable id.
            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$name => $id,)*
                }
            }

            /// How to do without it, where it breaks someone.
            pub fn advice(self) -> &'static str {
                match self {
                    $(Self::$name => $advice,)*
                }
            }
        }
    };
}

changes! {
    MessageAdded = "message-added", "";
    MessageRemoved = "message-removed", "keep the type and its handlers until nothing sends it and no queue holds it";
    UrnChanged = "urn-changed", "keep the old identity with `urn = \"...\"` and `topic = \"...\"`, or add a new message beside the old one";
    TopicChanged = "topic-changed", "keep the old topic with `topic = \"...\"`";
    KindChanged = "kind-changed", "add a new message beside the old one";
    BaseAdded = "base-added", "check that the base's consumers are meant to get this message";
    BaseRemoved = "base-removed", "first have the base's consumers consume this message by name, where they still need it";
    ReplyChanged = "reply-changed", "add a new command with the new reply";
    SessionKeyChanged = "session-key-changed", "stop the senders and let the queues and blocked sessions empty, or add a new message";
    OptionalFieldAdded = "optional-field-added", "";
    OptionalFieldRemoved = "optional-field-removed", "";
    RequiredFieldAdded = "required-field-added", "make it an `Option`, or give it `#[serde(default)]`";
    RequiredFieldRemoved = "required-field-removed", "give it `#[serde(default)]` in one release, and remove it in a later one";
    FieldMadeOptional = "field-made-optional", "keep writing a value until every consumer can do without one";
    FieldMadeRequired = "field-made-required", "leave it optional, and check for it in the handler";
    FieldRenamed = "field-renamed", "keep the old key with `#[serde(rename = \"...\")]`; if these are two fields, remove one and add the other in separate releases";
    FieldDenied = "field-denied", "drop `#[serde(deny_unknown_fields)]` in one release, and change the fields in a later one";
    FieldNameReused = "field-name-reused", "give the new field a name that was never used";
    KeyRespelled = "key-respelled", "keep the old spelling with `#[serde(rename = \"...\")]`";
    KeysClash = "keys-clash", "choose a name that differs by more than letter case and underscores, and that is no alias";
    TypeChanged = "type-changed", "add a new optional field beside the old one";
    TypeWidened = "type-widened", "send only values of the old type until every consumer has the new one";
    TypeNarrowed = "type-narrowed", "keep the type, and check the value in the handler";
    EnumValueAdded = "enum-value-added", "add it at the end, and do not send it until every consumer has it";
    EnumValueRemoved = "enum-value-removed", "keep the variant, and stop sending it";
    EnumValueRenumbered = "enum-value-renumbered", "keep the old numbers by writing them out, as in `Paid = 2`";
    EnumValueRenamed = "enum-value-renamed", "keep the old name with `#[serde(rename = \"...\")]`";
    EnumNotationChanged = "enum-notation-changed", "check that the external endpoint reads both numbers and names";
    NotUnderstood = "not-understood", "test each version's bytes against the other; `#[schemars(with = \"...\")]` describes what a custom codec writes";
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}
