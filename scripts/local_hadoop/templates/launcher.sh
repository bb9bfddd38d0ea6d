#!/bin/bash
# Installed as bin/hadoop, bin/hdfs, bin/mapred and bin/yarn, since Maven does not carry Apache's scripts.
set -e

program=${0##*/}
script=$0
if [[ -L $script ]]; then script=$(realpath "$script"); fi
HADOOP_HOME=$(cd "${script%/*}/.." && pwd -P)
if [[ $1 == --config ]]; then
  HADOOP_CONF_DIR=$2
  shift 2
fi
export HADOOP_HOME HADOOP_CONF_DIR=${HADOOP_CONF_DIR:-$HADOOP_HOME/etc/hadoop}
export HADOOP_{COMMON,HDFS,YARN,MAPRED}_HOME="$HADOOP_HOME"
if [[ -f $HADOOP_CONF_DIR/hadoop-env.sh ]]; then source "$HADOOP_CONF_DIR/hadoop-env.sh"; fi

share=$HADOOP_HOME/share/hadoop
export CLASSPATH=$HADOOP_CONF_DIR:$share/hdfs
for part in common hdfs mapreduce yarn; do CLASSPATH+=":$share/$part/lib/*:$share/$part/*"; done
CLASSPATH+=${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}

command=$1
shift || true
case $program:$command in
  *:classpath)
    if [[ $# == 0 ]]; then echo "$CLASSPATH" && exit; fi
    class=util.Classpath ;;
  *:version) class=util.VersionInfo ;;
  hadoop:fs | hdfs:dfs) class=fs.FsShell ;;
  hadoop:jar | yarn:jar) class=util.RunJar ;;
  hdfs:datanode) class=hdfs.server.datanode.DataNode ;;
  hdfs:dfsadmin) class=hdfs.tools.DFSAdmin ;;
  hdfs:fsck) class=hdfs.tools.DFSck ;;
  hdfs:getconf) class=hdfs.tools.GetConf ;;
  hdfs:namenode) class=hdfs.server.namenode.NameNode ;;
  mapred:historyserver) class=mapreduce.v2.hs.JobHistoryServer ;;
  mapred:job) class=mapred.JobClient ;;
  mapred:pipes) class=mapred.pipes.Submitter ;;
  mapred:streaming)
    set -- "$share"/tools/lib/hadoop-streaming-*.jar "$@"
    if [[ ${1##*/} == hadoop-streaming-2.* ]]; then
      echo "Hadoop 2 has no 'mapred streaming'. Use: hadoop jar $1" >&2 && exit 1
    fi
    class=util.RunJar ;;
  yarn:application)
    set -- application "$@"
    class=yarn.client.cli.ApplicationCLI ;;
  yarn:logs) class=yarn.client.cli.LogsCLI ;;
  yarn:node) class=yarn.client.cli.NodeCLI ;;
  yarn:nodemanager) class=yarn.server.nodemanager.NodeManager ;;
  yarn:resourcemanager) class=yarn.server.resourcemanager.ResourceManager ;;
  yarn:rmadmin) class=yarn.client.cli.RMAdminCLI ;;
  *: | *:-*) echo "usage: $program [--config DIR] COMMAND|CLASS [ARGUMENT...]" >&2 && exit 1 ;;
  *) class= ;;
esac
if [[ $class ]]; then command=org.apache.hadoop.$class; fi

# Java 17 needs these packages opened. The first flag lets Java 8 pass over the rest.
opens=(-XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.{lang,io,util}=ALL-UNNAMED
  --add-exports=java.base/sun.net.{dns,util}=ALL-UNNAMED)
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" "${opens[@]}" -Djava.net.preferIPv4Stack=true -Dhadoop.home.dir="$HADOOP_HOME" \
  -Dhadoop.root.logger="${HADOOP_ROOT_LOGGER:-INFO,console}" $HADOOP_OPTS $HADOOP_CLIENT_OPTS "$command" "$@"
