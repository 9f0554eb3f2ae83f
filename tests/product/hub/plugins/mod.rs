//! Plugins that are mirrored whole.

mod agents;
mod blocks;
mod collecting;
mod kit;
mod names;
mod review;
mod simulation;
