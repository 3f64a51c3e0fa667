#include "engine/data/risky_commands.hpp"

namespace execgate {

std::span<const RiskyCommands> risky_commands() {
  using enum RiskyCommands::Harm;
  static constexpr RiskyCommands groups[] = {
      {single_files, "", "rm *,unlink *,mv *,dd *"},
      {workspace, "Files are removed or emptied.",
       "rm -r *,rimraf *,find * -delete,find * -exec rm *,find * -execdir rm *,find * -exec */rm *,find * "
       "-exec unlink *,fd --exec rm *,"
       "fd --exec-batch rm *,shred *,truncate *,rsync --delete *"},
      {workspace, "Changes that were never committed are dropped.",
       "git reset --hard *,git clean *,git restore *,git checkout -- *,git checkout --force *,"
       "git checkout --patch *,git switch --force *,git rm --force *,git checkout-index --force *,"
       "git read-tree --reset -u *,git stash drop *,git stash clear,git worktree remove --force *,"
       "git submodule deinit --force *,git submodule update --force *,hg revert *,hg purge *,"
       "hg update --clean *,svn revert *,jj restore *,jj abandon *"},
      {workspace, "History is dropped.",
       "git branch -D *,git update-ref -d *,git reflog expire *,git reflog delete *,git prune *,"
       "git gc --prune=now *,git gc --prune=all *,git filter-branch *,git filter-repo *,hg strip *"},
      {workspace, "A database in a file loses its tables or rows.",
       "sqlite3 '*DROP *' *,sqlite3 '*drop *' *,sqlite3 '*DELETE FROM *' *,sqlite3 '*delete from *' *"},
      {local_data, "Databases and volumes are dropped.",
       "dropdb *,pg_restore --clean *,mysqladmin * drop *,psql '*DROP *' *,psql '*drop *' *,"
       "psql '*TRUNCATE *' *,psql '*truncate *' *,psql '*DELETE FROM *' *,psql '*delete from *' *,"
       "mysql '*DROP *' *,mysql '*drop *' *,mysql '*TRUNCATE *' *,mysql '*truncate *' *,"
       "mysql '*DELETE FROM *' *,mysql '*delete from *' *,mongosh '*.drop*' *,mongosh '*.deleteMany*' *,"
       "redis-cli * FLUSH*,redis-cli * flushall *,redis-cli * flushdb *,"
       "docker * dropdb *,docker * 'DROP *' *,docker * 'TRUNCATE *' *,"
       "docker volume rm *,docker volume prune *,docker system prune *,docker compose down --volumes *,"
       "podman volume rm *,podman volume prune *,podman system prune *,podman system reset *,"
       "podman compose down --volumes *"},
      {local_data, "A framework empties its database.",
       "prisma migrate reset *,prisma db push --force-reset *,prisma db push --accept-data-loss *,"
       "drizzle-kit push --force *,typeorm * schema:drop *,sequelize db:drop *,supabase db reset *,"
       "rails db:drop*,rails db:*reset*,rails db:schema:load *,rake db:drop*,rake db:*reset*,"
       "manage.py flush *,manage.py reset_db *,django-admin flush *,alembic downgrade *,"
       "artisan migrate:fresh *,artisan migrate:re*,artisan db:wipe *,mix ecto.drop *,mix ecto.reset *,"
       "dotnet ef database drop *,sqlx database drop *,sqlx database reset *,diesel database reset *"},
      {other_people, "Repositories that others use are changed.",
       "git push *,git send-pack *,git send-email *,git svn dcommit *,jj git push *,hg push *,svn commit *,"
       "gh repo delete *,gh repo archive *,gh repo rename *,gh repo edit --visibility *,"
       "gh repo sync --force *,gh pr merge *,gh issue delete *,gh release create *,gh release upload *,"
       "gh release delete*,gh gist create *,gh workflow run *,"
       "gh api --method DELETE *,gh api --method PUT *,glab repo delete *,glab mr merge *,"
       "glab release create *"},
      {other_people, "Packages and images are published or withdrawn.",
       "npm publish *,npm unpublish *,npm deprecate *,npm dist-tag add *,npm dist-tag rm *,pnpm publish *,"
       "pnpm unpublish *,yarn publish *,yarn workspaces * publish *,bun publish *,deno publish *,"
       "jsr publish *,lerna publish *,vsce publish *,cargo publish *,cargo yank *,twine upload *,"
       "uv publish *,poetry publish *,pdm publish *,hatch publish *,flit publish *,maturin publish *,"
       "gem push *,gem yank *,mix hex.publish *,dart pub publish *,dotnet nuget push *,mvn * deploy *,"
       "mvn * release:perform *,gradle * publish *,gradlew * publish *,docker push *,"
       "docker build --push *,docker buildx bake --push *,docker compose push *,podman push *,helm push *"},
      {other_people, "Servers and cloud resources are changed.",
       "kubectl create *,kubectl delete *,kubectl apply *,kubectl replace *,kubectl drain *,kubectl patch "
       "*,kubectl scale *,"
       "kubectl set *,kubectl rollout restart *,kubectl rollout undo *,helm install *,helm upgrade *,"
       "helm rollback *,helm uninstall *,terraform apply *,terraform destroy *,terraform state rm *,"
       "terraform state push *,tofu apply *,tofu destroy *,tofu state rm *,tofu state push *,"
       "pulumi up *,pulumi destroy *,pulumi stack rm *,cdk deploy *,cdk destroy *,sam deploy *,sam delete *,"
       "serverless deploy *,serverless remove *,sst deploy *,sst remove *,aws s3 rm *,aws s3 rb *,"
       "aws s3 sync --delete *,aws * delete-*,aws * terminate-*,aws cloudformation deploy *,"
       "gcloud * delete *,gcloud * deploy *,gcloud storage rm *,gsutil rm *,bq rm *,az * delete *,"
       "doctl * delete *,heroku *:destroy *,heroku pg:reset *,rclone delete *,rclone purge *,rclone sync *,"
       "fly deploy *,fly * destroy *,railway up *,vercel --prod *,vercel remove *,netlify deploy --prod *,"
       "wrangler * deploy *,wrangler * delete *,firebase deploy *,firebase *:delete *,supabase db push *,"
       "supabase functions deploy *,aws lambda update-*,az * deploy *,ansible-playbook *"},
  };
  return groups;
}

const Rebuildable& rebuildable_names() {
  static constexpr Rebuildable names{
      .always =
          "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv .eggs "
          "*.egg-info .ipynb_checkpoints htmlcov .nyc_output .next .nuxt .svelte-kit .astro .angular .vite "
          ".turbo .parcel-cache .docusaurus .cache .gradle .dart_tool .zig-cache CMakeFiles cmake-build-* "
          ".terraform .serverless cdk.out .expo .swc .sass-cache storybook-static .stack-work dist-newstyle "
          "zig-out _cacache *.py[co] *.py[cod] "
          "*.pyc *.pyo *.o *.class *.log *.tmp *.orig *.rej *.tsbuildinfo .DS_Store .coverage .eslintcache "
          "package-lock.json pnpm-lock.yaml yarn.lock bun.lock Cargo.lock uv.lock poetry.lock",
      .if_ignored =
          "build build-* builddir _build .build dist dist-* out output .output Pods target bin obj coverage "
          "tmp temp .tmp cache "
          "venv env vendor deps generated site _site public test-results playwright-report",
      .markers = "CACHEDIR.TAG CMakeCache.txt pyvenv.cfg"};
  return names;
}

}  // namespace execgate
