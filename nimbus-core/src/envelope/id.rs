use std::sync::Arc;

use uuid::Uuid;

/// A new version 7 UUID. Those of one process sort in the order in which they were made.
pub fn new_id() -> Arc<str> {
    let mut text = Uuid::encode_buffer();
    Arc::from(&*Uuid::now_v7().hyphenated().encode_lower(&mut text))
}

/// A sender that never sets an id writes a blank or all-zero one, and means different messages.
pub fn is_blank_id(id: &str) -> bool {
    id.bytes().all(|byte| b"0- ".contains(&byte))
}
