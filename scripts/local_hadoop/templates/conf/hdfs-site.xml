<?xml version="1.0"?>
<configuration>
  <property><name>dfs.namenode.http-address</name><value>127.0.0.1:$port_namenode_http</value></property>
  <property><name>dfs.datanode.hostname</name><value>localhost</value></property>
  <property><name>dfs.datanode.address</name><value>127.0.0.1:$port_datanode</value></property>
  <property><name>dfs.datanode.http.address</name><value>127.0.0.1:$port_datanode_http</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>127.0.0.1:$port_datanode_ipc</value></property>

  <property><name>dfs.permissions.enabled</name><value>true</value></property>
  <property><name>dfs.replication</name><value>1</value></property>
  <property><name>dfs.heartbeat.interval</name><value>1</value></property>
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>
  <!-- Small files can then span several blocks. -->
  <property><name>dfs.namenode.fs-limits.min-block-size</name><value>512</value></property>
</configuration>
