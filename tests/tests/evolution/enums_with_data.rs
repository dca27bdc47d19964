//! Enums with data, in each of serde's taggings.

retyped! { external_field_added
    old (Pay) { #[payload] pub enum Pay { Cash, Card { pan: u8 } } }
    new (Pay) { #[payload] pub enum Pay { Card { pan: u8, cvc: u8 }, Cash } }
    finds ["required-field-added v<Card>.cvc"]
    same [Pay::Cash => Pay::Cash, Pay::Card { pan: 1 } => Pay::Card { pan: 1, cvc: 0 }]
}

retyped! { external_variant_renamed
    old (Pay) { #[payload] pub enum Pay { Cash, Card(u8) } }
    new (Pay) { #[payload] pub enum Pay { Cash, Plastic(u8) } }
    finds ["enum-value-renamed v"]
    same [Pay::Card(1) => Pay::Plastic(1)]
}

retyped! { external_variant_gains_data
    old (Pay) { #[payload] pub enum Pay { Cash, Card(u8) } }
    new (Pay) { #[payload] pub enum Pay { Cash(u8), Card(u8) } }
    finds ["type-changed v<Cash>"]
    same [Pay::Cash => Pay::Cash(0)]
}

retyped! { internal_variant_added
    old (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Cash } }
    new (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Cash, Card { pan: u8 } } }
    finds ["enum-value-added v"]
    same [Pay::Cash => Pay::Cash] only_new [Pay::Card { pan: 1 }]
}

retyped! { internal_variant_gains_an_optional_field
    old (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Cash } }
    new (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Cash { tip: Option<u8> } } }
    finds ["safe optional-field-added v<Cash>.tip"]
    same [Pay::Cash => Pay::Cash { tip: None }]
}

retyped! { internal_fields_moved_to_a_struct_and_narrowed
    old (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Card { pan: u16 } } }
    new (Pay) {
        #[payload] #[serde(tag = "by")] pub enum Pay { Card(Card) }
        #[payload] pub struct Card { pub pan: u8 }
    }
    finds ["type-narrowed v<Card>.pan"]
    same [Pay::Card { pan: 1 } => Pay::Card(Card { pan: 1 })] only_old [Pay::Card { pan: 300 }]
}

retyped! { internal_tag_renamed
    old (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Cash } }
    new (Pay) { #[payload] #[serde(tag = "via")] pub enum Pay { Cash } }
    finds ["type-changed v"]
    same [Pay::Cash => Pay::Cash]
}

retyped! { internal_variant_added_beside_other
    old (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Cash, #[serde(other)] Other } }
    new (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Cash, Card { pan: u8, cvc: u8 }, #[serde(other)] Other } }
    finds ["safe enum-value-added v"]
    same [Pay::Cash => Pay::Cash]
}

#[test]
fn a_tagged_variant_added_beside_other_is_read_as_that() {
    use internal_variant_added_beside_other::{new, old};
    let read = crate::pair::sent(&new::M {
        v: new::Pay::Card { pan: 1, cvc: 2 },
    })
    .message::<old::M>();
    assert!(matches!(read.unwrap().v, old::Pay::Other));
}

retyped! { adjacent_variant_with_data_added_beside_other
    old (Pay) { #[payload] #[serde(tag = "t", content = "c")] pub enum Pay { Cash(u8), #[serde(other)] Other } }
    new (Pay) { #[payload] #[serde(tag = "t", content = "c")] pub enum Pay { Cash(u8), Card(u8), #[serde(other)] Other } }
    finds ["enum-value-added v"]
    same [Pay::Cash(1) => Pay::Cash(1)] only_new [Pay::Card(1)]
}

retyped! { adjacent_data_widened
    old (Pay) { #[payload] #[serde(tag = "t", content = "c")] pub enum Pay { Cash, Card(u8, u8) } }
    new (Pay) { #[payload] #[serde(tag = "t", content = "c")] pub enum Pay { Cash, Card(u8, u16) } }
    finds ["type-widened v<Card>.c[1]"]
    same [Pay::Cash => Pay::Cash, Pay::Card(1, 2) => Pay::Card(1, 2)] only_new [Pay::Card(1, 300)]
}

retyped! { tagging_changed
    old (Pay) { #[payload] pub enum Pay { Card { pan: u8 } } }
    new (Pay) { #[payload] #[serde(tag = "by")] pub enum Pay { Card { pan: u8 } } }
    finds ["type-changed v"]
    same [Pay::Card { pan: 1 } => Pay::Card { pan: 1 }]
}

retyped! { untagged_variants_renamed_and_reordered
    old (Id) { #[payload] #[serde(untagged)] pub enum Id { Flag(bool), List(Vec<u8>) } }
    new (Id) { #[payload] #[serde(untagged)] pub enum Id { Many(Vec<u8>), Yes(bool) } }
    finds []
    same [Id::Flag(true) => Id::Yes(true), Id::List(vec![1]) => Id::Many(vec![1])]
}

retyped! { untagged_number_moved_before_a_string_that_looks_like_one
    old (Id) { #[payload] #[serde(untagged)] pub enum Id { Text(String), Number(u8) } }
    new (Id) { #[payload] #[serde(untagged)] pub enum Id { Number(u8), Text(String) } }
    finds []
    same [Id::Text("7".into()) => Id::Text("7".into()), Id::Number(7) => Id::Number(7)]
}

retyped! { untagged_variant_added
    old (Id) { #[payload] #[serde(untagged)] pub enum Id { Flag(bool) } }
    new (Id) { #[payload] #[serde(untagged)] pub enum Id { Flag(bool), List(Vec<u8>) } }
    finds ["enum-value-added v"]
    same [Id::Flag(true) => Id::Flag(true)] only_new [Id::List(vec![1])]
}

retyped! { untagged_variant_moved_behind_one_that_fits_too
    old (Id) { #[payload] #[serde(untagged)] pub enum Id { Long { a: u8, b: u8 }, Short { a: u8 } } }
    new (Id) { #[payload] #[serde(untagged)] pub enum Id { Short { a: u8 }, Long { a: u8, b: u8 } } }
    finds ["not-understood v<Long>"]
    same [Id::Long { a: 1, b: 2 } => Id::Long { a: 1, b: 2 }, Id::Short { a: 1 } => Id::Short { a: 1 }]
}

retyped! { plain_to_untagged
    old (bool)
    new (Id) { #[payload] #[serde(untagged)] pub enum Id { Flag(bool), List(Vec<u8>) } }
    finds ["type-widened v<List>"]
    same [true => Id::Flag(true)] only_new [Id::List(vec![1])]
}

retyped! { recursive_enum_widened
    old (Sum) { #[payload] pub enum Sum { Leaf(u8), Add(Box<Sum>, Box<Sum>) } }
    new (Sum) { #[payload] pub enum Sum { Leaf(u16), Add(Box<Sum>, Box<Sum>) } }
    finds ["type-widened v<Leaf>"]
    same [Sum::Leaf(1) => Sum::Leaf(1)] only_new [Sum::Add(Box::new(Sum::Leaf(1)), Box::new(Sum::Leaf(300)))]
}

pair! { flattened_variant_added
    old { pub id: u8, #[serde(flatten)] pub pay: Pay } { #[payload] #[serde(tag = "by")] pub enum Pay { Cash } }
    new { pub id: u8, #[serde(flatten)] pub pay: Pay } { #[payload] #[serde(tag = "by")] pub enum Pay { Cash, Card } }
    finds ["enum-value-added"]
    same [M { id: 1, pay: Pay::Cash } => M { id: 1, pay: Pay::Cash }] only_new [M { id: 1, pay: Pay::Card }]
}

pair! { flattened_enum_added
    old { pub id: u8 }
    new { pub id: u8, #[serde(flatten)] pub pay: Pay } { #[payload] #[serde(tag = "by")] pub enum Pay { Cash } }
    finds ["not-understood"]
    same [M { id: 1 } => M { id: 1, pay: Pay::Cash }]
}
