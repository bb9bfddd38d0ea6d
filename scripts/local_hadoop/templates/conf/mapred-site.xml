<?xml version="1.0"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.shuffle.port</name><value>$port_shuffle</value></property>
  <property><name>mapreduce.jobhistory.address</name><value>127.0.0.1:$port_historyserver</value></property>
  <property><name>mapreduce.jobhistory.admin.address</name><value>127.0.0.1:$port_historyserver_admin</value></property>
  <property><name>mapreduce.jobhistory.webapp.address</name><value>127.0.0.1:$port_historyserver_http</value></property>

  <property><name>mapreduce.client.submit.file.replication</name><value>1</value></property>
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>100</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>100</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>100</value></property>
</configuration>
