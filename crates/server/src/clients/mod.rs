//! The protocols of agents' own installers. Each is a view of what the catalogue offers.

mod archive;
mod cached;
mod clawhub;
mod index;
mod marketplace;
mod mcp;
mod openclaw;
mod wanted;

use crate::http::Routes;

pub(crate) fn routes(routes: &mut Routes) {
    index::routes(routes);
    marketplace::routes(routes);
    clawhub::routes(routes);
    openclaw::routes(routes);
    mcp::routes(routes);
}
