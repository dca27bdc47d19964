//! Enums, and the sealed interfaces that stand for enums with data.

use anyhow::Result;

use super::{File, block, doc, names};
use crate::commands::codegen::model::{Record, Variant};
use crate::commands::codegen::names::constants;
use crate::commands::codegen::spelling::{literal, screaming};

impl File<'_> {
    pub(super) fn enumeration(&self, name: &str, by_name: bool, variants: &[Variant]) -> String {
        let values = constants(variants, screaming)
            .into_iter()
            .zip(variants)
            .map(|(constant, variant)| {
                format!(
                    "{}{}{constant},\n",
                    doc(&variant.doc, &[]),
                    self.variant(variant, !by_name, false)
                )
            });
        format!("public enum {name}{}", block(&values.collect::<Vec<_>>()))
    }

    pub(super) fn union(
        &self,
        name: &str,
        tag: Option<&str>,
        variants: &[Variant],
    ) -> Result<String> {
        let cases = &self.scope.own.variants;
        let own = self.scope.declared(self.id);
        let mut parts = Vec::new();
        for ((case, names), variant) in cases.iter().zip(variants) {
            let unit = Record::default();
            let record = variant.data.as_ref().unwrap_or(&unit);
            let members: Vec<_> = names
                .iter()
                .map(String::as_str)
                .zip(&record.members)
                .collect();
            let head =
                doc(&variant.doc, &members) + &self.variant(variant, false, variant.data.is_none());
            parts.push(
                head + &self.record(case, &format!(" implements {own}"), record, &members, &[])?,
            );
        }
        let classes: Vec<_> = cases
            .iter()
            .map(|(case, _)| format!("{own}.{case}.class"))
            .collect();
        let tag = tag.map_or(String::new(), |tag| format!(", tag = {}", literal(tag)));
        let sealed = if cases.is_empty() { "" } else { "sealed " };
        let variants = format!(
            "{}(value = {{{}}}{tag})",
            self.scope.annotation("Variants"),
            classes.join(", ")
        );
        Ok(format!(
            "{variants}\npublic {sealed}interface {name}{}",
            block(&parts)
        ))
    }

    fn variant(&self, variant: &Variant, has_number: bool, is_unit: bool) -> String {
        let mut arguments = format!("name = {}", names(&variant.name, &variant.aliases));
        if let Some(number) = variant.number.filter(|_| has_number) {
            arguments += &format!(", number = \"{number}\"");
        }
        for (flag, is_set) in [
            ("other", variant.is_other),
            ("untagged", variant.is_untagged),
            ("unit", is_unit),
        ] {
            if is_set {
                arguments += &format!(", {flag} = true");
            }
        }
        format!("{}({arguments})\n", self.scope.annotation("Variant"))
    }
}
