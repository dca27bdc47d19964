//! A private RabbitMQ node on loopback, with its own ports, folder and epmd.
//!
//! ```no_run
//! let vhost = nimbus_tests::rabbitmq::Node::shared().vhost();
//! println!("{}", vhost.url());
//! ```

mod node;
mod process;
mod vhost;

pub use node::Node;
pub use vhost::Vhost;

/// The user that every node has, an administrator.
pub const USER: &str = "tester";
/// That user's password.
pub const PASSWORD: &str = "hunter2";
