//! The durable audit trail of the Nimbus message bus.
