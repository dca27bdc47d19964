//! The kinds of change, each with a stable id, its meaning, and advice.

use serde::{Serialize, Serializer};

macro_rules! changes {
    ($($name:ident = $id:literal, $meaning:literal, $advice:literal;)*) => {
        /// A kind of change. Whether it breaks anyone depends on the case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum ChangeKind {
            $(#[doc = $meaning] $name,)*
        }

        impl ChangeKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// Its stable id.
            pub fn id(self) -> &'static str {
                match self {
                    $(Self::$name => $id,)*
                }
            }

            /// What it is, in one line.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$name => $meaning,)*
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
    MessageAdded = "message-added",
        "A message is new. This is safe.",
        "";
    MessageRemoved = "message-removed",
        "A message is gone, but may still be sent, queued or waited for.",
        "keep the type and its handlers until nothing sends it and no queue holds it";
    UrnChanged = "urn-changed",
        "A message has another URN, so each version passes over the other's messages.",
        "keep the old identity with `urn = \"...\"` and `topic = \"...\"`, or add a new message beside the old one";
    TopicChanged = "topic-changed",
        "A message has another topic, so each version listens where the other does not send.",
        "keep the old topic with `topic = \"...\"`";
    KindChanged = "kind-changed",
        "A command became an event, or an event a command.",
        "add a new message beside the old one";
    BaseAdded = "base-added",
        "A message has a new base, whose consumers start to get it.",
        "check that the base's consumers are meant to get this message";
    BaseRemoved = "base-removed",
        "A message has lost a base, whose consumers no longer get it.",
        "first have the base's consumers consume this message by name, where they still need it";
    ReplyChanged = "reply-changed",
        "A command's reply, or one in its enum of replies, was added or removed, or has another URN.",
        "add a new command with the new reply; in an enum of replies, answer only with types that every sender has";
    SessionKeyChanged = "session-key-changed",
        "A message has another session key, so old and new ones are not kept in order.",
        "stop the senders and let the queues and blocked sessions empty, or add a new message";
    OptionalFieldAdded = "optional-field-added",
        "A field that may be absent is new. This is safe.",
        "";
    OptionalFieldRemoved = "optional-field-removed",
        "A field that may be absent is gone. This is safe.",
        "";
    RequiredFieldAdded = "required-field-added",
        "New consumers need a field that old messages lack.",
        "make it an `Option`, or give it `#[serde(default)]`";
    RequiredFieldRemoved = "required-field-removed",
        "Old consumers need a field that new messages lack.",
        "give it `#[serde(default)]` in one release, and remove it in a later one";
    FieldMadeOptional = "field-made-optional",
        "A value may now be null or absent. Only gaining a default is safe.",
        "keep writing a value until every consumer can do without one";
    FieldMadeRequired = "field-made-required",
        "A value may no longer be null or absent.",
        "leave it optional, and check for it in the handler";
    FieldRenamed = "field-renamed",
        "One field went and a like one came. An optional field loses its value silently.",
        "keep the old key with `#[serde(rename = \"OLD\")]`. To change it, take two releases: deploy `#[serde(rename = \"OLD\", alias = \"NEW\")]` everywhere, then `#[serde(alias = \"OLD\")]`. If these are two fields, remove one and add the other in separate releases";
    FieldDenied = "field-denied",
        "A field came or went, and the version without it denies unknown fields.",
        "drop `#[serde(deny_unknown_fields)]` in one release, and change the fields in a later one";
    FieldNameReused = "field-name-reused",
        "A removed field's name is back with another type, and stored messages may still have the old one.",
        "give the new field a name that was never used";
    KeyRespelled = "key-respelled",
        "A key or variant changed only in letter case, `_` or `-`. Only an external endpoint may mind.",
        "keep the old spelling with `#[serde(rename = \"OLD\")]`";
    KeysClash = "keys-clash",
        "One version writes two keys that the other takes for one.",
        "choose a name that differs by more than letter case and underscores, and that is no alias";
    TypeChanged = "type-changed",
        "A value has another type, and neither type holds all values of the other.",
        "add a new optional field beside the old one";
    TypeWidened = "type-widened",
        "A value's type holds more than before, which old consumers may not read.",
        "send only values of the old type until every consumer has the new one";
    TypeNarrowed = "type-narrowed",
        "A value's type holds less than old messages may have.",
        "keep the type, and check the value in the handler";
    EnumValueAdded = "enum-value-added",
        "An enum has a variant that old consumers lack.",
        "do not send it until every consumer has it, and keep new variants at the end";
    EnumValueRemoved = "enum-value-removed",
        "An enum has lost a variant that old messages may have.",
        "keep the variant, and stop sending it";
    EnumValueRenumbered = "enum-value-renumbered",
        "A variant has another number, and numbers are written.",
        "keep the old numbers by writing them out, as in `Paid = 2`";
    EnumValueRenamed = "enum-value-renamed",
        "A variant has another name. This is safe where numbers are written.",
        "keep the old name with `#[serde(rename = \"OLD\")]`";
    EnumNotationChanged = "enum-notation-changed",
        "An enum went from numbers to names, or back. Only an external endpoint may mind.",
        "check that the external endpoint reads both numbers and names";
    MadeUnreadable = "made-unreadable",
        "The new type cannot read a value, its own included: a key is repeated, or a 128-bit integer is flattened or in a tagged enum.",
        "undo the move; `nb check` names the cause";
    NotUnderstood = "not-understood",
        "Something changed that the checker cannot read, so it counts as breaking.",
        "test each version's bytes against the other; `#[schemars(with = \"...\")]` describes what a custom codec writes";
}

impl Serialize for ChangeKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}
