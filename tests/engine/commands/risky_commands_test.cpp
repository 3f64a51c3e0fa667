#include "engine/data/risky_commands.hpp"

#include <gmock/gmock.h>

#include "engine/commands/rule_checks.hpp"
#include "tests/engine/commands/judge_bench.hpp"

namespace execgate {
namespace {

class RiskyCommandsTest : public testing::Test {
 protected:
  RiskyCommandsTest() {
    bench.policy.fallback = {Decision::allow};
    for (const RiskyCommands& group : risky_commands()) {
      if (group.harm == RiskyCommands::Harm::single_files) continue;
      for (const auto pattern : split(group.patterns, ','))
        bench.policy.ask.push_back({.match = std::string(pattern), .unless_harmless = true});
    }
    bench.texts = {
        {"/ws/.gitignore",
         "\xef\xbb\xbf/build/\r\ndist\r\ndata\r\nout\r\n[Oo]bj/\nbin/*\n!bin/deploy\ntmp/*\n!tmp/.keep\n"},
        {"/ws/kept/.gitignore", "!out\n"},
        {"/ws/.git/packed-refs", "0 refs/heads/main\n"}};
    bench.links = {{"/ws/a.txt", "/ws/a.txt"},
                   {"/ws/main", "/ws/main"},
                   {"/ws/target", "/ws/target"},
                   {"/ws/sub/b.txt", "/ws/sub/b.txt"},
                   {"/ws/target/CACHEDIR.TAG", "/ws/target/CACHEDIR.TAG"},
                   {"/ws/node_modules/app/src", "/ws/app/src"}};
    for (const char* path : {"/ws/lib", "/ws/sub/build", "/ws/kept/out", "/ws/build", "/ws/a/dist", "/ws/obj",
                             "/ws/bin", "/ws/tmp"})
      bench.links[path] = path;
  }
  JudgeBench bench;
};

TEST_F(RiskyCommandsTest, EachPatternMatchesItsOwnText) {
  EXPECT_THAT(rule_warnings(bench.policy), testing::IsEmpty());
  for (const CommandRule& rule : bench.policy.ask) {
    std::string line = rule.match;
    std::ranges::replace(line, '*', 'x');
    EXPECT_EQ(bench.chain({line}), "ask rule") << line;
  }
}

TEST_F(RiskyCommandsTest, WhatLosesWork) {
  for (const auto line : split(
           "rm -r .git,rm -R src,rm -rf .,rm -rf ..,rm -rf data,rm -rf lib,rm -rf sub/build,rm -rf kept/out,"
           "rm -rf node_modules src,rm -rf node_modules/../src,rm -rf node_modules/app/src,rm -rf /,"
           "find -delete,find . -delete -name '*.pyc',find . -name '*.pyc' -o -delete,"
           "find . ! -name '*.pyc' -delete,find src -name '*' -delete,find . -type f -exec rm {} +,"
           "git restore .,git restore -SW a.txt,git checkout .,git checkout a.txt,git checkout HEAD a.txt,"
           "git -C sub checkout b.txt,git checkout '*.c',git checkout -f,git checkout main -- a,git rm -rf .,"
           "git switch --discard-changes main,git clean -fd,git clean -f -e -n,git clean -fn --no-dry-run,"
           "git stash drop,rsync -a --delete-after a/ b/,truncate -s 0 a.txt,rm -rf bin,"
           "git checkout a.txt gone.txt,find src -exec /bin/rm {} +,sqlite3 a.db 'drop table a',"
           "find . '(' -name '*.pyc' -o -name '*.c' ')' -delete,find . ! '(' -name '*.pyc' ')' -delete,"
           "find . -name node_modules -prune -o -delete,find . -name '*.pyc' -nouser -o -delete,"
           "find . -empty -delete,find . ! -type d -empty -delete,find . -path '*' -delete,"
           "find . -name '*.pyc' -exec echo -delete ';' -o -delete",
           ',')) {
    EXPECT_EQ(bench.chain({std::string(line)}), "ask rule") << line;
    EXPECT_TRUE(bench.judge(line).is_destructive) << line;
  }
}

TEST_F(RiskyCommandsTest, WhatReachesFurther) {
  for (const auto line :
       split("git push -o --dry-run,npm publish --dry-run=false,npm publish --dry-run false,"
             "kubectl delete pod a --dry-run=none,aws s3 rm --exclude --dryrun s3://a,tofu destroy,"
             "docker buildx build --push .,docker-compose down -v,gh api -X DELETE a,psql -c 'DROP TABLE a',"
             "aws --region a ec2 terminate-instances --instance-ids b,./gradlew publish,"
             "./gradlew clean :lib:publish,gradle publishToSonatype,bundle exec rails db:migrate:reset,"
             "bundle exec bin/rake db:drop,php artisan migrate:fresh --seed,pulumi down,netlify deploy -p,"
             "docker compose exec db psql -c 'DROP DATABASE a',oc delete project a,wrangler pages deploy a",
             ',')) {
    EXPECT_EQ(bench.chain({std::string(line)}), "ask rule") << line;
    EXPECT_FALSE(bench.judge(line).is_destructive) << line;
  }
}

TEST_F(RiskyCommandsTest, OrdinaryWork) {
  for (const auto line :
       split("rm -rf node_modules package-lock.json,rm -rf ./build/ a/dist a/node_modules/.vite,rm -r target,"
             "rm -rf /tmp/a coverage,rm -rf build/a,find . -name '*.pyc' -delete,find build -type f -delete,"
             "find . -type d -name __pycache__ -exec rm -rf {} +,truncate -s 0 a.log,git checkout main,"
             "git checkout -b a.txt,git checkout -,git checkout --theirs a.txt,git restore --staged .,"
             "git rm -rf --cached .,git rm a.txt,git clean -fdn,git clean -n,git push -u origin a --dry-run,"
             "git push --help,git stash pop,git reset HEAD~,git branch -d a,git gc,npm publish --dry-run,"
             "cargo publish --dry-run,kubectl apply -f a --dry-run=client,rsync -an --delete a/ b/,"
             "aws s3 rm --recursive --dryrun s3://a,aws s3 ls,docker build .,docker compose down,tofu plan,"
             "gh pr create,gh pr view 1,psql -c 'select 1',mvn test,gradle build,git push -h,"
             "gradle publishToMavenLocal,gradle publish --dry-run,bundle exec,bundle exec rails db:migrate,"
             "redis-cli get flush_count,kubectl rollout status a,rm -rf obj tmp .terraform,"
             "find . '(' -name '*.pyc' -o -name '*.pyo' ')' -delete,find . -type d -empty -delete,"
             "find . -name '*.py[co]' -not -path './a/*' -delete,find . -path '*/__pycache__/*' -delete,"
             "find . -name .git -prune -o -name '*.o' -exec rm {} +",
             ',')) {
    EXPECT_EQ(bench.chain({std::string(line)}), "allow default") << line;
    EXPECT_FALSE(bench.judge(line).is_destructive) << line;
  }
}

TEST_F(RiskyCommandsTest, ProgramsThatShareAFileAreToldApart) {
  for (const std::string name : {"psql", "dropdb"}) {
    bench.files[name] = {.path = "/usr/bin/" + name,
                         .real_path = "/usr/share/postgresql-common/pg_wrapper",
                         .known_as = {"dropdb", "psql"},
                         .genuine = true};
  }
  bench.files["ls"] = {.path = "/usr/bin/ls",
                       .real_path = "/usr/lib/cargo/bin/coreutils/ls",
                       .known_as = {"rm", "shred"},
                       .genuine = true};
  EXPECT_EQ(bench.chain({"ls -r src"}), "allow default");
  EXPECT_EQ(bench.chain({"psql -l"}), "allow default");
  EXPECT_EQ(bench.chain({"dropdb a"}), "ask rule");
}

TEST_F(RiskyCommandsTest, SingleFilesCountWhereNoGrantCoversTheirRemoval) {
  EXPECT_EQ(bench.chain({"rm a.txt"}), "allow default");
  EXPECT_TRUE(bench.judge("rm a.txt").is_destructive);
  const Standing make = bench.judge("make").standing;
  EXPECT_FALSE(bench.judge("rm a.txt", make).is_destructive);
  EXPECT_TRUE(bench.judge("rm -r src", make).is_destructive);
}

}  // namespace
}  // namespace execgate
