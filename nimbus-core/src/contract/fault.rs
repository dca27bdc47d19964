//! The contract of `Fault<T>`, made from that of `T`.

use std::collections::BTreeMap;
use std::sync::Mutex;

use schemars::SchemaGenerator;
use serde_json::Value;

use super::{Bodies, Contract, Kind, Site};
use crate::sync::lock;

impl Contract {
    /// The contract of this message's fault, where its type is not at hand to give a schema.
    /// It serves as a base, of which only the identity is used.
    pub(super) fn any_fault(&'static self) -> &'static Contract {
        self.fault_with(None)
    }

    /// A generic type cannot have a `static`, so each fault's contract is made once and kept.
    pub(crate) fn fault_with(&'static self, bodies: Option<Bodies>) -> &'static Contract {
        static MADE: Mutex<BTreeMap<(usize, bool), &Contract>> = Mutex::new(BTreeMap::new());
        let key = (std::ptr::from_ref(self).addr(), bodies.is_some());
        let mut made = lock(&MADE);
        made.entry(key).or_insert_with(|| {
            let urn: &str = self.fault_urn().leak();
            Box::leak(Box::new(Contract {
                kind: Kind::Event,
                name: format!("Fault<{}>", self.name).leak(),
                full_name: urn.trim_start_matches("urn:message:"),
                urn,
                topic: self.fault_topic().leak(),
                bases: &[],
                fault_of: Some(self),
                session_key: None,
                bodies: bodies.unwrap_or(Bodies {
                    schema: SchemaGenerator::into_root_schema_for::<Value>,
                    replies: &[],
                }),
                docs: &["A handler gave up on a message."],
                allow: &[],
                rust_type: format!("nimbus_core::Fault<{}>", self.rust_type).leak(),
                site: Site {
                    package: "nimbus-core",
                    folder: "",
                    depth: 0,
                    file: "nimbus-core/src/contract/fault.rs",
                    line: 1,
                },
            }))
        })
    }
}
