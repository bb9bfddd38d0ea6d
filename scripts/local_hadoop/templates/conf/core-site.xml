<?xml version="1.0"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:$port_namenode</value></property>
  <property><name>hadoop.tmp.dir</name><value>$data</value></property>
  <!-- These users exist only in Hadoop, so the system cannot name their groups. -->
  <property>
    <name>hadoop.user.group.static.mapping.overrides</name>
    <value>dr.who=;hdfs=supergroup;alice=alice;bob=bob</value>
  </property>
</configuration>
