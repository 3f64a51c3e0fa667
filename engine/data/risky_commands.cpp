#include "engine/data/risky_commands.hpp"

namespace execgate {

std::span<const RiskyCommands> risky_commands() {
  using enum RiskyCommands::Harm;
  static constexpr RiskyCommands groups[] = {
      {single_files, "", "rm *,unlink *,mv *,dd *"},
      {workspace, "Files are removed or emptied.",
       "rm -r *,rimraf *,find * -delete,find * -exec rm *,find * -execdir rm *,fd --exec rm *,"
       "fd --exec-batch rm *,shred *,truncate *,rsync --delete *"},
      {workspace, "Changes that were never committed are dropped.",
       "git reset --hard *,git clean *,git restore *,git checkout -- *,git checkout --force *,"
       "git checkout --patch *,git switch --force *,git rm --force *,git checkout-index --force *,"
       "git read-tree --reset -u *,git stash drop *,git stash clear,git worktree remove --force *,"
       "git submodule deinit --force *,git submodule update --force *,hg revert *,hg purge *,"
       "hg update --clean *,svn revert *"},
      {workspace, "History is dropped.",
       "git branch -D *,git update-ref -d *,git reflog expire *,git reflog delete *,git prune *,"
       "git gc --prune=now *,git gc --prune=all *,git filter-branch *,git filter-repo *,hg strip *"},
      {local_data, "Databases and volumes are dropped.",
       "dropdb *,mysqladmin * drop *,psql '*DROP *' *,psql '*drop *' *,mysql '*DROP *' *,mysql '*drop *' *,"
       "redis-cli * FLUSH*,redis-cli * flush*,prisma migrate reset *,prisma db push --force-reset *,"
       "rails db:drop*,rails db:reset*,manage.py flush *,supabase db reset *,"
       "docker volume rm *,docker volume prune *,docker system prune *,docker compose down --volumes *,"
       "podman volume rm *,podman volume prune *,podman system prune *,podman system reset *"},
      {other_people, "Repositories that others use are changed.",
       "git push *,hg push *,gh repo delete *,gh repo archive *,gh pr merge *,gh issue delete *,"
       "gh release create *,gh release delete *,gh api --method DELETE *,"
       "glab repo delete *,glab mr merge *"},
      {other_people, "Packages and images are published or withdrawn.",
       "npm publish *,npm unpublish *,npm deprecate *,pnpm publish *,pnpm unpublish *,yarn publish *,"
       "bun publish *,cargo publish *,cargo yank *,twine upload *,uv publish *,poetry publish *,"
       "pdm publish *,hatch publish *,gem push *,gem yank *,dotnet nuget push *,mvn * deploy *,"
       "gradle publish *,gradlew publish *,docker push *,docker build --push *,docker compose push *,"
       "podman push *,helm push *"},
      {other_people, "Servers and cloud resources are changed.",
       "kubectl delete *,kubectl apply *,kubectl replace *,kubectl drain *,helm install *,helm upgrade *,"
       "helm uninstall *,terraform apply *,terraform destroy *,terraform state rm *,tofu apply *,"
       "tofu destroy *,tofu state rm *,pulumi up *,pulumi destroy *,cdk deploy *,cdk destroy *,aws s3 rm *,"
       "aws s3 rb *,aws s3 sync --delete *,aws * delete-*,aws * terminate-*,gcloud * delete *,"
       "gcloud * deploy *,gcloud storage rm *,gsutil rm *,az * delete *,rclone delete *,rclone purge *,"
       "rclone sync *,fly deploy *,fly * destroy *,vercel --prod *,netlify deploy --prod *,"
       "wrangler deploy *,firebase deploy *"},
  };
  return groups;
}

const Rebuildable& rebuildable_names() {
  static constexpr Rebuildable names{
      .always =
          "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv .eggs "
          "*.egg-info .ipynb_checkpoints htmlcov .nyc_output .next .nuxt .svelte-kit .astro .angular .vite "
          ".turbo .parcel-cache .docusaurus .cache .gradle .dart_tool .zig-cache CMakeFiles cmake-build-* "
          "*.pyc *.pyo *.o *.class *.log *.tmp *.orig *.rej *.tsbuildinfo .DS_Store .coverage .eslintcache "
          "package-lock.json pnpm-lock.yaml yarn.lock bun.lock",
      .if_ignored =
          "build build-* _build dist out output target bin obj coverage tmp temp .tmp cache "
          "venv env vendor deps generated site _site public test-results playwright-report",
      .markers = "CACHEDIR.TAG CMakeCache.txt pyvenv.cfg"};
  return names;
}

}  // namespace execgate
