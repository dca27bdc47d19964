//! The attributes in the surroundings that trip macros up.

#![deny(warnings)]
#![forbid(unsafe_code)]

use nimbus_core::catalog::Catalog;

mod shadowed {
    #![allow(dead_code, non_camel_case_types)]

    struct Result;
    struct Option;
    struct Box;
    struct Ok;
    struct Err;
    struct Some;
    struct None;
    trait Send {}
    trait Message {}
    mod core {}
    mod std {}
    mod serde {}
    mod inventory {}

    #[nimbus_core::command]
    pub struct CountStock {
        #[session_key]
        pub shelf: u32,
    }

    #[nimbus_core::endpoint]
    pub struct Warehouse;

    // These are also the names of the generated variables.
    #[nimbus_core::consumes(CountStock, endpoint = Warehouse)]
    async fn call(_command: CountStock, _context: nimbus_core::ConsumeContext) {}

    #[nimbus_core::consumes(super::raw::r#Moved)]
    async fn context() {}

    #[nimbus_core::consumes(super::raw::r#Moved)]
    async fn handler() {}
}

mod raw {
    use nimbus_core::{consumes as handles, event as fact};

    #[fact]
    pub struct r#Moved {
        #[session_key]
        pub r#type: String,
    }

    #[handles(r#Moved)]
    async fn r#move(_event: r#Moved) {}
}

mod declared_by_macros {
    nimbus_ui_tests::contracts!(LockDoor, DoorLocked, Door, "House");

    macro_rules! handler {
        ($name:ident, $message:ty, $output:ty, $body:block) => {
            #[nimbus_core::consumes($message, produces(DoorLocked))]
            async fn $name(_message: $message) -> $output $body
        };
    }

    handler!(lock, LockDoor, (), {});
    handler!(note, DoorLocked, (), {});

    #[nimbus_core::event(crate = "nimbus_ui_tests::framework::bus")]
    pub struct DoorOpened {
        pub door: Door,
    }
}

mod conditional {
    use nimbus_core::{State, consumes, event};

    #[event]
    pub struct ShelfEmptied {
        #[cfg(any())]
        #[session_key]
        pub old_id: Missing,
        #[cfg(not(any()))]
        #[session_key]
        pub shelf_id: u32,
    }

    #[event]
    #[cfg(any())]
    pub struct Absent(Missing);

    #[cfg_attr(not(any()), consumes(ShelfEmptied))]
    async fn refill(#[cfg(any())] _old: State<Missing>, _new: State<u32>) {}
}

mod outdated {
    #[nimbus_core::event]
    #[deprecated]
    pub struct ShelfPainted;

    #[nimbus_core::consumes(super::conditional::ShelfEmptied)]
    #[deprecated]
    async fn dust() {}
}

mod returns {
    use super::conditional::ShelfEmptied;
    use nimbus_core::consumes;

    #[consumes(ShelfEmptied)]
    async fn with_anyhow() -> anyhow::Result<()> {
        anyhow::bail!("no stock")
    }

    #[consumes(ShelfEmptied)]
    async fn with_io() -> std::io::Result<()> {
        Err(std::io::ErrorKind::NotFound.into())
    }

    #[consumes(ShelfEmptied)]
    async fn with_text() -> Result<(), &'static str> {
        Err("no stock")
    }

    #[consumes(ShelfEmptied)]
    async fn with_an_opaque_error() -> Result<(), impl std::error::Error + Send + Sync> {
        Err(std::fmt::Error)
    }

    #[consumes(ShelfEmptied)]
    async fn with_patterns(
        ShelfEmptied { shelf_id }: ShelfEmptied,
        nimbus_core::State(limit): nimbus_core::State<u32>,
    ) {
        assert!(shelf_id < *limit);
    }
}

fn main() {
    #[nimbus_core::event]
    struct DeclaredInAFunction;

    #[nimbus_core::consumes(DeclaredInAFunction)]
    async fn inner() {}

    let catalog = Catalog::collect();
    let key = |name: &str| {
        let message = catalog.messages.iter().find(|each| each.name == name);
        message.expect(name).session_key.as_deref()
    };
    assert_eq!(key("CountStock"), Some("shelf"));
    assert_eq!(key("Moved"), Some("type"));
    assert_eq!(key("LockDoor"), Some("id"));
    assert_eq!(key("ShelfEmptied"), Some("shelfId"));
    assert_eq!(key("DeclaredInAFunction"), None);

    // What a macro declares is located where the macro is used.
    let lock_door = catalog
        .messages
        .iter()
        .find(|each| each.urn == "urn:message:House:LockDoor");
    assert!(lock_door.unwrap().location.file.ends_with("hygiene.rs"));
    let handlers = catalog
        .consumers
        .iter()
        .filter(|each| each.function.starts_with(module_path!()));
    assert_eq!(handlers.count(), 14);
}
