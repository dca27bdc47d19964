//! A message's impls and its registration.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Kind, Message, stand_in};
use crate::identity::Identity;
use crate::syntax::{allow_deprecated, docs};
use crate::{gate, package, payload};

impl Message {
    pub(super) fn contract(&self) -> TokenStream {
        let Self {
            krate,
            bases,
            allow,
            session_key,
            ..
        } = self;
        let Identity {
            name,
            full_name,
            urn,
            topic,
        } = &self.identity;
        let ident = &self.item.ident;
        let rust_type = package::item_path(ident);
        let (kind, answer) = (self.kind(), self.answer());
        let docs = docs(&self.item.attrs);
        let site = package::site(krate);
        let allow_deprecated = allow_deprecated(&self.item.attrs);
        let reply = (self.kind == Kind::Event)
            .then(|| payload::reply_impl(krate, ident, &payload::reply_items(&self.identity)));

        let mut contract = quote!(<#ident as #krate::Message>::contract);
        let counted = if self.kind == Kind::Event {
            quote!(#krate::__private::Counted::Never)
        } else if bases.is_empty() && (self.local || package::is_binary()) {
            // A test may leave out the handler and stub it.
            contract = gate::checked_contract(krate, ident, &quote!(!::core::cfg!(test)));
            let here = package::crate_id();
            quote!(#krate::__private::Counted::beside_the_command(#here, ::core::cfg!(test)))
        } else {
            quote!(#krate::__private::Counted::ByHandlers)
        };

        quote! {
            #allow_deprecated
            const _: () = {
                static __CONTRACT: #krate::__private::Contract = #krate::__private::Contract {
                    kind: #krate::catalog::Kind::#kind,
                    name: #name,
                    full_name: #full_name,
                    urn: #urn,
                    topic: #topic,
                    bases: &[#(<#bases as #krate::Message>::contract),*],
                    fault_of: ::core::option::Option::None,
                    session_key: #session_key,
                    bodies: #krate::__private::Bodies::of::<#ident>(),
                    docs: #docs,
                    allow: &[#(#allow),*],
                    rust_type: #rust_type,
                    site: #site,
                };

                #[automatically_derived]
                #[diagnostic::do_not_recommend]
                impl #krate::Message for #ident {
                    type Itself = Self;
                    type Answer = #answer;
                    const COUNTED: #krate::__private::Counted = #counted;
                    fn contract() -> &'static #krate::__private::Contract {
                        &__CONTRACT
                    }
                }

                #[automatically_derived]
                #[diagnostic::do_not_recommend]
                impl #krate::#kind for #ident {}

                #reply

                #krate::__private::inventory::submit!(#krate::__private::Declared(#contract));
            };
        }
    }

    pub(super) fn stand_in(self) -> TokenStream {
        let (krate, kind, answer) = (&self.krate, self.kind(), self.answer());
        let message = quote! {
            type Itself = Self;
            type Answer = #answer;
            const COUNTED: #krate::__private::Counted = #krate::__private::Counted::Never;
            fn contract() -> &'static #krate::__private::Contract {
                ::core::unreachable!()
            }
        };
        let impls = [
            (quote!(#krate::Message), message),
            (quote!(#krate::#kind), quote!()),
            (quote!(#krate::Reply), payload::reply_items(&self.identity)),
        ];
        stand_in::expand(krate, self.item, &impls)
    }

    /// The name of both the trait and the variant of `Kind`.
    fn kind(&self) -> TokenStream {
        match self.kind {
            Kind::Command => quote!(Command),
            Kind::Event => quote!(Event),
        }
    }

    fn answer(&self) -> TokenStream {
        self.reply
            .as_ref()
            .map_or_else(|| quote!(()), |reply| quote!(#reply))
    }
}
