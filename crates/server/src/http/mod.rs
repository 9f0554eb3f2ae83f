//! What every route shares: how it is declared, guarded, paid for and answered.

mod allowance;
mod app;
mod body;
mod cache;
mod call;
mod connection;
mod fetches;
mod guard;
mod large_reply;
mod limits;
mod listener;
mod needs;
mod params;
mod refusal;
mod reply;
mod route;
mod router;
mod shapes;
mod turns;
mod watched;

pub(crate) use app::Shared;
pub use app::{App, Config};
pub(crate) use body::Paid;
pub(crate) use call::{Call, Door};
pub(crate) use guard::SESSION_COOKIE;
pub use limits::Limits;
pub(crate) use listener::Listener;
pub use needs::Needs;
pub(crate) use needs::{ANYONE, MEMBER, OWNER, REVIEWER};
pub(crate) use params::{
    Before, Id, InItem, InVersion, Name, Nothing, Params, from_form, in_path, in_query,
};
pub(crate) use refusal::{Style, without_cause};
pub(crate) use reply::download;
pub use route::Route;
pub(crate) use route::{Answer, Declaration, Routes, Stateless};
pub(crate) use router::router;
pub(crate) use shapes::{Binary, Shapes};
pub(crate) use turns::Queue;
