//! The attributes of the Nimbus message bus. Use them through `nimbus-core`.
