//! Rolling the hub out to a company: single sign-on, logins, service accounts and managed settings.

mod agents;
mod browser;
mod groups;
mod linking;
mod login;
mod logins;
mod managed;
pub mod office;
mod recheck;
mod services;
mod sign_on;
mod teams;
pub mod workplace;
