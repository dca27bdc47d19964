use nimbus_core::payload;

#[payload]
struct Stock;

#[payload(replies)]
enum Availability {
    InStock(Stock),
    Reserved(Stock),
    OutOfStock { reason: String },
}

#[payload(replies, name = "Answer")]
enum Named {
    InStock(Stock),
}

#[payload(replies)]
struct NoEnum(Stock);

fn main() {}
