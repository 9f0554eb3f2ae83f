use headwater_protocol::api::{Skill, SkillRef};

use crate::context::Context;
use crate::output::{Exit, Result, Text, excerpt};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the published skills
    List,
    /// Show where a version came from
    Show {
        #[arg(value_name = "@NS/SLUG[@VERSION]")]
        skill: SkillRef,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        match self {
            Self::List => {
                let skills = client.skills().await?;
                context.print(&skills, |text| list(text, &skills))
            }
            Self::Show { skill } => {
                let skill = client.skill(&skill).await?;
                context.print(&skill, |text| show(text, &skill))
            }
        }
    }
}

fn list(text: &mut Text, skills: &[Skill]) {
    if skills.is_empty() {
        return text.line("Nothing is published yet. `headwater review list` shows what awaits approval.");
    }
    text.row(&[&"SKILL", &"VERSION", &"UPSTREAM", &"DESCRIPTION"]);
    for Skill { namespace, slug, version, upstream, description, .. } in skills {
        text.row(&[&format!("@{namespace}/{slug}"), version, upstream, &excerpt(description)]);
    }
}

fn show(text: &mut Text, skill: &Skill) {
    text.line(format!("@{}/{}@{}", skill.namespace, skill.slug, skill.version));
    text.row(&[&"name", &skill.name]);
    text.row(&[&"description", &skill.description]);
    text.row(&[&"from", &format!("{}, {}, at {}", skill.source, skill.path, skill.commit)]);
    text.row(&[&"upstream", &skill.upstream]);
    text.row(&[&"content", &skill.content_hash]);
    text.row(&[&"published", &skill.published_at]);
}
