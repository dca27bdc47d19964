//! The catalog, from the store and from an export.

use nimbus_core::catalog::{
    Catalog, ConsumerEntry, EndpointEntry, HostEntry, Location, MessageEntry, ProgramEntry, Schema,
};
use nimbus_core::store::Store;
use serde_json::json;

use crate::shop::{Shop, block_on};
use crate::support::Console;

fn charge() -> MessageEntry {
    let schema = json!({
        "type": "object",
        "properties": { "orderId": { "type": "string", "description": "Which order." } },
        "required": ["orderId"],
    });
    MessageEntry::command("Shop", "Charge").with_schema(Schema::new(schema.clone(), schema))
}

fn billing(line: u32) -> Catalog {
    let charged = MessageEntry::event("Shop", "Charged");
    let handler = ConsumerEntry::new("billing::charge", "billing").consuming(&charge());
    let handler = handler
        .producing(&charged)
        .at(Location::new("billing", "src/lib.rs", line));
    Catalog::new()
        .with_endpoint(EndpointEntry::new("billing"))
        .with_consumer(handler)
        .with_message(charge())
        .with_message(charged)
}

fn storefront() -> Catalog {
    Catalog::new()
        .with_endpoint(EndpointEntry::new("storefront").producing(&charge()))
        .with_message(charge())
}

pub(crate) fn register(shop: &Shop, endpoint: &str, catalog: &Catalog) {
    block_on(async {
        let store = nimbus_resolver::connect(&shop.url).await.unwrap();
        store
            .register(&[endpoint.to_owned()], catalog)
            .await
            .unwrap();
        store.close().await;
    });
}

#[test]
fn the_services_catalogs_are_drawn_as_one() {
    let shop = Shop::empty();
    let program =
        ProgramEntry::new("back-office").hosting(HostEntry::linking("billing", &billing(10)));
    register(&shop, "billing", &billing(10).with_program(program));
    // It links billing's handler too, from another commit.
    let mut both = storefront();
    both.merge(billing(14));
    register(&shop, "storefront", &both);
    let console = Console::on(&shop);
    let page = console.page("/catalog").lacks("multiple-consumers").says(&[
        "2 endpoints, 1 command and 1 event",
        "Charge command billing in back-office billing::charge storefront",
        "Charged event None billing in back-office billing::charge",
        "Map of services",
        "billing storefront 1",
    ]);
    let between = &page
        .lacks("Producers")
        .values("title=\"1 command from", "href")[0];
    (console
        .page(between)
        .says(&["1 message from storefront to billing"]))
    .lacks("Charged");
    (console
        .page("/catalog?q=CHARGED+billing")
        .says(&["1 message", "Charged"]))
    .lacks("Charge command");
    let page = console.page("/catalog?endpoint=billing");
    let page = page.says(&[
        "What billing receives",
        "Charge",
        "What billing sends",
        "Charged",
    ]);
    assert_eq!(page.values("class=\"edge command\"", "d").len(), 2);
    assert_eq!(page.values("class=\"edge event\"", "d").len(), 1);
    for (text, url) in [
        (
            "charge",
            "/catalog/contract?urn=urn%3Amessage%3AShop%3ACharge",
        ),
        ("charg", "/catalog?q=charg"),
        ("storefront", "/catalog?endpoint=storefront"),
    ] {
        assert_eq!(
            console.get(&format!("/find?q={text}")).header("location"),
            url
        );
    }

    let contract = &page.values("class=\"node command\"", "href")[0];
    console.page(contract).says(&[
        "Charge command",
        "orderId string Which order.",
        "Owner billing",
    ]);
    console.get("/catalog/contract?urn=other").is(404);
    console.page("/services").says(&["billing in back-office"]);
}

#[test]
fn two_owners_in_two_services_are_a_violation() {
    let shop = Shop::empty();
    register(&shop, "billing", &billing(10));
    let risk = ConsumerEntry::new("risk::score", "risk").consuming(&charge());
    register(
        &shop,
        "risk",
        &Catalog::new().with_consumer(risk).with_message(charge()),
    );
    let console = Console::on(&shop);
    console.page("/").says(&["The catalog has 1 error."]);
    console
        .page("/catalog")
        .says(&["multiple-consumers", "risk::score", "fix:", "2 consumers"]);
    console
        .page("/catalog/contract?urn=urn:message:Shop:Charge")
        .says(&["multiple-consumers"]);
}

#[test]
fn an_export_replaces_the_stores_catalog_and_needs_no_store() {
    let shop = Shop::empty();
    register(&shop, "billing", &billing(10));
    std::fs::write(
        shop.folder.path().join("front.json"),
        storefront().to_json(),
    )
    .unwrap();
    let console = Console::start(&mut shop.command("console --port 0 --catalog front.json"));
    let page = console.page("/catalog").lacks("billing::charge");
    page.says(&["from front.json", "no-consumer", "No owner in this catalog"]);

    let alone = "console --port 0 --catalog front.json --partial --store=";
    let console = Console::start(&mut shop.command(alone));
    console
        .follow(console.get("/"))
        .says(&["No owner in this catalog"])
        .lacks("no-consumer");
    console
        .get("/messages")
        .is(404)
        .says(&["This console has no store"]);
}

#[test]
fn names_that_differ_only_at_their_ends_are_drawn_whole() {
    let (shop, start) = (
        Shop::empty(),
        "CustomerLoyaltyProgrammeMembershipTierRecalculation",
    );
    let mut catalog = Catalog::new();
    for end in ["Started", "Stopped"] {
        let event = MessageEntry::event("Shop", &format!("{start}{end}"));
        let handler = ConsumerEntry::new(end, "loyalty").consuming(&event);
        catalog = catalog.with_consumer(handler).with_message(event);
    }
    register(&shop, "loyalty", &catalog);
    let page = Console::on(&shop).page("/catalog?endpoint=loyalty");
    let texts = page
        .html()
        .split("</text>")
        .filter_map(|text| text.rsplit('>').next());
    assert!(String::from_iter(texts).contains(&format!("{start}Started{start}Stopped")));
}
