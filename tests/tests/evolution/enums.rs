//! Enums with no data, written as numbers or as names.

retyped! { value_added
    old (E) { #[payload] pub enum E { A, B } }
    new (E) { #[payload] pub enum E { A, B, C } }
    finds ["enum-value-added v"]
    same [E::B => E::B] only_new [E::C]
}

retyped! { value_removed
    old (Option<E>) { #[payload(names)] pub enum E { A, B, C } }
    new (Option<E>) { #[payload(names)] pub enum E { A, C } }
    finds ["enum-value-removed v"]
    same [Some(E::C) => Some(E::C), None => None] only_old [Some(E::B)]
}

retyped! { value_inserted_in_the_middle
    old (E) { #[payload] pub enum E { A, C } }
    new (E) { #[payload] pub enum E { A, B, C } }
    finds ["enum-value-added v", "enum-value-renumbered v"]
    same [E::C => E::C] only_new [E::B]
}

retyped! { values_swapped
    old (E) { #[payload] pub enum E { A, B } }
    new (E) { #[payload] pub enum E { B, A } }
    finds ["enum-value-renumbered v", "enum-value-renumbered v"]
    same [E::A => E::A, E::B => E::B]
}

retyped! { values_reordered_with_their_numbers
    old (E) { #[payload] pub enum E { A = 1, B = -5 } }
    new (E) { #[payload] pub enum E { B = -5, A = 1 } }
    finds []
    same [E::A => E::A, E::B => E::B]
}

retyped! { values_swapped_where_names_are_written
    old (E) { #[payload(names)] pub enum E { A, B } }
    new (E) { #[payload(names)] pub enum E { B, A } }
    finds []
    same [E::A => E::A, E::B => E::B]
}

retyped! { value_renamed_where_names_are_written
    old (E) { #[payload(names)] pub enum E { Open, Paid } }
    new (E) { #[payload(names)] pub enum E { Open, Settled } }
    finds ["enum-value-renamed v"]
    same [E::Paid => E::Settled]
}

retyped! { value_renamed_where_numbers_are_written
    old (E) { #[payload] pub enum E { Open, Paid } }
    new (E) { #[payload] pub enum E { Open, Settled } }
    finds ["safe enum-value-renamed v"]
    same [E::Paid => E::Settled]
}

retyped! { value_renamed_with_an_alias
    old (E) { #[payload(names)] pub enum E { Open, Paid } }
    new (E) { #[payload(names)] pub enum E { Open, #[serde(alias = "Paid")] Settled } }
    finds ["enum-value-renamed v"]
    same [E::Paid => E::Settled]
}

retyped! { value_respelled
    old (E) { #[payload(names)] pub enum E { OnHold } }
    new (E) { #[payload(names)] #[serde(rename_all = "kebab-case")] pub enum E { OnHold } }
    finds ["safe key-respelled v"]
    same [E::OnHold => E::OnHold]
}

retyped! { value_added_beside_other
    old (E) { #[payload] pub enum E { A = 1, #[serde(other)] Other = 0 } }
    new (E) { #[payload] pub enum E { A = 1, B = 2, #[serde(other)] Other = 0 } }
    finds ["safe enum-value-added v"]
    same [E::A => E::A, E::Other => E::Other]
}

#[test]
fn a_value_added_beside_other_is_read_as_that() {
    use value_added_beside_other::{new, old};
    let read = crate::pair::sent(&new::M { v: new::E::B }).message::<old::M>();
    assert!(matches!(read.unwrap().v, old::E::Other));
}

retyped! { value_renamed_beside_other
    old (E) { #[payload(names)] pub enum E { Paid, #[serde(other)] Other } }
    new (E) { #[payload(names)] pub enum E { Settled, #[serde(other)] Other } }
    finds ["enum-value-renamed v"]
    same [E::Paid => E::Settled]
}

retyped! { numbers_to_names
    old (E) { #[payload] pub enum E { A, B } }
    new (E) { #[payload(names)] pub enum E { A, B } }
    finds ["safe enum-notation-changed v"]
    same [E::B => E::B]
}

retyped! { names_to_a_string
    old (E) { #[payload(names)] pub enum E { A } }
    new (String)
    finds ["type-widened v"]
    same [E::A => "A".into()] only_new ["Z".into()]
}

retyped! { numbers_to_an_integer
    old (E) { #[payload] pub enum E { A, B } }
    new (u8)
    finds ["type-widened v"]
    same [E::B => 1] only_new [9]
}

retyped! { map_key_added
    old (BTreeMap<E, u8>) { #[payload] #[derive(PartialEq, Eq, PartialOrd, Ord)] pub enum E { A } }
    new (BTreeMap<E, u8>) { #[payload] #[derive(PartialEq, Eq, PartialOrd, Ord)] pub enum E { A, B } }
    finds ["enum-value-added v{key}"]
    same [[(E::A, 1)].into() => [(E::A, 1)].into()] only_new [[(E::B, 1)].into()]
}

retyped! { map_keys_swapped
    old (BTreeMap<E, u8>) { #[payload] #[derive(PartialEq, Eq, PartialOrd, Ord)] pub enum E { A, B } }
    new (BTreeMap<E, u8>) { #[payload] #[derive(PartialEq, Eq, PartialOrd, Ord)] pub enum E { B, A } }
    finds ["enum-value-renumbered v{key}", "enum-value-renumbered v{key}"]
    same [[(E::A, 1)].into() => [(E::A, 1)].into()]
}

retyped! { numbers_gain_a_variant_with_data
    old (E) { #[payload] pub enum E { A } }
    new (E) { #[payload] pub enum E { A, B(u8) } }
    finds ["type-narrowed v", "enum-value-added v"]
    same [E::A => E::A] only_new [E::B(1)]
}

retyped! { names_gain_a_variant_with_data
    old (E) { #[payload(names)] pub enum E { A } }
    new (E) { #[payload] pub enum E { A, B(u8) } }
    finds ["enum-value-added v"]
    same [E::A => E::A] only_new [E::B(1)]
}
